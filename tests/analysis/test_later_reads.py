"""A private variable's last value is needed if anything reads it after the loop, by whatever way."""

import pytest
from checking import check

# Only some iterations set t, so the loop is parallel unless t is read afterwards.
LOOP = "\nfor (int i = 0; i < n; i++) if (b[i] > 0) { t = b[i]; b[i] = t * t; } // %s\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("double t = 0; struct G { double &t; }; G g{t};", "a[0] = g.t;"),
        ("double t = 1, u = 0; const double &r = std::max(t, u);", "a[0] = r;"),
        ("double t = 0; try {", "throw 1; } catch (int) { a[0] = t; }"),
        ("double t = 0; try {", "g(); t = 0; } catch (...) {} a[0] = t;"),
        ("__attribute__((cleanup(g))) double t = 1;", ""),
    ],
)
def test_a_value_that_is_read_later_is_kept(before, after):
    check(f"void f(double *a, double *b, int n) {{ {before}{LOOP % 'dependent last-value'}{after} }}", ".cpp")


def test_a_handler_that_does_not_read_it_changes_nothing():
    check(
        f"void f(double *b, int n) {{ try {{ double t;{LOOP % 'parallel'}}} catch (...) {{ g(n); }} }}",
        ".cpp",
    )
