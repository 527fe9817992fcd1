import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantrc.durations import format_duration, format_time_of_day, parse_duration_ms, parse_time_of_day_ms
from plantrc.errors import PlantrcError


@pytest.mark.parametrize(
    ("text", "ms"),
    [
        ("90s", 90_000),
        ("15m", 900_000),
        ("15 min", 900_000),
        ("8D", 691_200_000),
        ("1.5h", 5_400_000),
        ("1m5ms", 60_005),
    ],
)
def test_durations(text, ms):
    assert parse_duration_ms(text) == ms


@pytest.mark.parametrize("text", ["", "8", "-1s", "0s", "0.5ms", "1w", "1s x", "1,5h"])
def test_what_is_not_a_duration(text):
    with pytest.raises(PlantrcError):
        parse_duration_ms(text)


@given(st.integers(1, 10**13))
def test_what_is_written_reads_back(ms):
    assert parse_duration_ms(format_duration(ms)) == ms
    assert parse_time_of_day_ms(format_time_of_day(ms)) == ms % 86_400_000


def test_a_shortened_duration_skips_no_unit():
    assert format_duration(parse_duration_ms("91d 31m"), max_terms=2) == "91d"
    assert format_duration(parse_duration_ms("2h 5m 9s"), max_terms=2) == "2h 5m"
