import pytest

from wattlens.lsp.markup import Markdown, plain_label


@pytest.mark.parametrize(
    ("raw", "escaped"),
    [
        ("a[i](x) * *p", r"a\[i\](x) \* \*p"),
        ("vector<b> &amp; a|b", r"vector\<b\> \&amp; a\|b"),
        ("two\n# lines", r"two \# lines"),
        ("-x", r"\-x"),
        ("1. first", r"1\. first"),
        ("file://x www.y $(zap)", r"file\://x www\.y \$(zap)"),
    ],
)
def test_markdown_keeps_text_as_text(raw, escaped):
    assert Markdown().text(raw) == escaped


def test_a_link_survives_brackets_in_its_path():
    assert Markdown().link("a].c", "file:///a%20(1).c") == r"[a\].c](file:///a%20%281%29.c)"


def test_labels_show_no_icons_or_links():
    label = plain_label("calls $(zap) and\nf[i](x)")
    assert "$(" not in label and "](" not in label
    assert label.replace("\u200b", "") == "calls $(zap) and f[i](x)"
