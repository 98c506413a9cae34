import pytest
from hypothesis import given
from hypothesis import strategies as st

from treecli.schema import Attribute, parse_timestamp
from treecli.training.node_builder import choose_threshold
from treecli.tree.condition_text import format_threshold
from treecli.tree.structure import get_inclusive_limit

NUMERIC, DATE = Attribute("x", "numeric"), Attribute("x", "date")


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (2, 3, "2.5"),
        (10, 20, "15"),
        (1, 100, "50"),
        (-3, 4, "0"),
        (0.1234, 0.1291, "0.126"),
        (20270104, 20270105, "20270104.5"),
    ],
)
def test_threshold_is_shortest_decimal_near_midpoint(low, high, expected):
    assert format_threshold(choose_threshold(float(low), float(high), NUMERIC)) == expected


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True))
def test_printed_threshold_separates_any_two_numbers(pair):
    low, high = sorted(pair)
    assert low <= float(format_threshold(choose_threshold(low, high, NUMERIC))) < high


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        ("2027-01-04", "2027-01-05", "2027-01-05"),
        ("2027-01-04", "2027-01-24", "2027-01-14"),
        ("2027-01-04 09:10", "2027-01-04 10:20", "2027-01-04 10:00:00"),
    ],
)
def test_date_threshold_is_first_instant_of_second_branch(low, high, expected):
    threshold = choose_threshold(parse_timestamp(low), parse_timestamp(high), DATE)
    assert threshold == expected
    assert parse_timestamp(low) <= get_inclusive_limit(threshold) < parse_timestamp(high)
