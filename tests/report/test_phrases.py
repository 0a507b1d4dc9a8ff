import pytest

from wattlens.findings import BreakEven, Effort, Range, Size
from wattlens.report import phrases


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.043, "0.04×"), (1.47, "1.5×"), (2.0, "2×"), (8.7, "9×"), (9.6, "10×"), (1234, "1,200×"), (0, "0×")],
)
def test_factors_show_no_more_digits_than_an_estimate_has(value, text):
    assert phrases.factor(value) == text


def test_ranges_round_outwards():
    assert phrases.factor_with_span(Range(9.2, 4.9, 20.1)) == "~9× (4–21×)"
    assert phrases.span(Range(1, 0.98, 1.01)) == "0.9–1.1×"
    assert phrases.span(Range(0.2, 0.1, 0.1 + 0.2)) == "0.1–0.3×"


@pytest.mark.parametrize(
    ("gain", "text"),
    [
        (Range(9, 4, 20), "~9× less energy (4–20×)"),
        (Range(0.25, 0.125, 0.5), "~4× more energy (2–8×)"),
        (Range(0.98, 0.5, 2), "about the same energy (0.5–2×)"),
        (Range(1.03, 0.5, 2), "about the same energy (0.5–2×)"),
        (Range(0, 0, 0), "~∞× more energy (∞–∞×)"),
    ],
)
def test_a_loss_is_never_worded_as_a_gain(gain, text):
    assert phrases.energy_gain(gain) == text


def test_times_and_energies_keep_one_unit():
    assert phrases.milliseconds(1.2345e-5) == "0.012 ms"
    assert phrases.milliseconds(163.2) == "160,000 ms"
    assert phrases.milliseconds(0) == "0 ms"
    assert phrases.millijoules(0.00456) == "4.6 mJ"


@pytest.mark.parametrize(
    ("count", "text"),
    [(0, "0 B"), (512, "512 B"), (999_000, "1 MB"), (12_582_912, "13 MB"), (2**42, "4.4 TB")],
)
def test_data_sizes(count, text):
    assert phrases.data_size(count) == text


def test_effort():
    assert phrases.effort(Effort(2.14, 1.4, 31)) == "effort 2.1×, ~30 lines"
    assert phrases.lines_to_write(Effort(2, 1, 7)) == "~7 lines"


SIZES = {"w": Size(1920, "constant"), "n": Size(1024, "assumed"), "h": Size(1080, "call-site")}


def test_assumed_sizes_are_marked():
    assert phrases.sizes(SIZES) == "w=1920, h=1080; n=1024 (assumed)"
    assert phrases.sizes({"n": Size(8, "set")}) == "n=8"
    assert phrases.sizes({}) == ""


def test_assumed_sizes_are_the_last_to_be_left_out():
    assert phrases.sizes(SIZES, most=2) == "w=1920, …; n=1024 (assumed)"
    assert phrases.sizes(SIZES, most=1) == "n=1024 (assumed)"


def test_break_even_rounds_up_to_a_size_that_pays():
    assert phrases.break_even(BreakEven("n", 4012)) == "pays from n≈4100"


def test_line_numbers():
    assert phrases.line_numbers([4]) == "line 4"
    assert phrases.line_numbers([4, 9, 15]) == "lines 4, 9 and 15"
