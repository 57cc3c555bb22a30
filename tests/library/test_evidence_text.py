import math
import subprocess
import sys

import pandas as pd
import pytest

from pgmpy_npbn.margins import fit_margin
from pgmpy_npbn.network.evidence_text import check_evidence, format_evidence, parse_evidence

NUMBERS = pd.Series([10, 20, None, 60])
HEALTH = pd.Series(pd.Categorical(["poor"], ["poor", "fair", "good"], ordered=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("121", 121),
        (" −3.5 ", -3.5),
        ("1e2", 100),
        ("55%", 55),
        ("+10%", 33),
        ("-50%", 15),
        ("q50", 20),
        ("Q75", 40),
        ("q100", 60),
        ("10..20", (10, 20)),
        ("q50 .. +10%", (20, 33)),
        ("15..", (15, None)),
        ("..-1", (None, -1)),
        (">=15", (15, None)),
        ("≤ 15", (None, 15)),
        (">15", (math.nextafter(15, 16), None)),
        ("<0", (None, -5e-324)),
    ],
)
def test_text_is_read_and_written_back(text, expected):
    check_evidence(text)
    parsed = parse_evidence(text, NUMBERS)
    assert parsed == expected
    assert parse_evidence(format_evidence(parsed)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "+10",
        "q101",
        "q-1",
        "inf",
        "1e999",
        "1,5",
        "0,500",
        "1,0000",
        "1.000,500",
        "k",
        "$",
        "--5",
        "high",
        ">",
        "..",
        "1...2",
        "1..2..3",
    ],
)
def test_unreadable_text_is_refused_with_or_without_data(text):
    with pytest.raises(ValueError, match="Cannot read"):
        parse_evidence(text, NUMBERS)
    with pytest.raises(ValueError, match="Cannot read"):
        check_evidence(text)


def test_an_empty_range_is_refused():
    with pytest.raises(ValueError, match="lower end first"):
        parse_evidence("3..2")


def test_a_percent_sign_needs_a_percentage():
    assert parse_evidence("5%", NUMBERS, percent=True) == 5
    assert parse_evidence("57%", pd.Series([0.2, 0.9])) == 0.57
    for text, percent in [("55%", False), ("5%", None)]:
        with pytest.raises(ValueError, match="not a percentage"):
            parse_evidence(text, NUMBERS, percent=percent)


def test_a_change_starts_from_the_base_and_a_rise_is_a_rise():
    assert parse_evidence("+10%", NUMBERS, base=39.6) == 43.56
    assert parse_evidence("+10%", pd.Series([-30.0, 10.0])) == -9


def test_rounding_keeps_a_value_in_range_and_apart_from_its_neighbours():
    assert parse_evidence("q100", pd.Series([0.1, 0.77777])) == 0.77777
    assert parse_evidence("+200%", pd.Series([0.1, 0.77777])) == 1.317
    assert parse_evidence("q50", pd.Series([100_001.0, 100_002.0, 100_009.0])) == 100_002


def test_a_margin_serves_as_the_column():
    margin = fit_margin(range(101))
    assert parse_evidence("q50..q100", margin) == pytest.approx((50, 100))
    assert parse_evidence("+10%", margin) == pytest.approx(55, abs=0.1)


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("GOOD", HEALTH, "good"),
        ("poor, good", HEALTH, {"poor", "good"}),
        (">poor", HEALTH, {"fair", "good"}),
        ("<good", HEALTH, {"poor", "fair"}),
        ("fair..", HEALTH, {"fair", "good"}),
        ("<18", pd.Series(["<18", "18, or more"]), "<18"),
        ("<18|18, or more", pd.Series(["<18", "18, or more"]), {"<18", "18, or more"}),
        ("a", pd.Series(["A", "a"]), "a"),
        ("yes", pd.Series([True, False]), True),
        ("2", pd.Series([1.0, 2.0], dtype="category"), 2),
    ],
)
def test_labels(text, column, expected):
    assert parse_evidence(text, column) == expected


def test_an_unknown_label_lists_the_known_ones():
    with pytest.raises(ValueError, match="'poor', 'fair', 'good'"):
        parse_evidence("great", HEALTH)
    with pytest.raises(ValueError, match="Cannot read"):
        parse_evidence(">a", pd.Series(["a", "b"]))  # they have no order


def test_the_grammar_imports_nothing_heavy():
    code = "import sys, pgmpy_npbn.network.evidence_text; assert not {'numpy', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
