from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opentimelineio import opentime

from scenecol.errors import FormatError
from scenecol.timeline.timecode import (
    format_time,
    format_timecode,
    parse_time,
    parse_timecode,
    short_time,
)

NTSC = Fraction(30000, 1001)
RATES = [
    (Fraction(24000, 1001), False),
    (Fraction(25), False),
    (NTSC, False),
    (NTSC, True),
    (2 * NTSC, True),
]


@pytest.mark.parametrize(
    "text", ["3723.5", "3723,5", "62:03.5", "1:02:03.500", "01:02:03,5", "3723.5s", "1H2m3.5s"]
)
def test_spellings_of_one_time(text):
    assert parse_time(text) == 3723.5


@pytest.mark.parametrize("text", ["1h30", "1 hour 30 minutes", "1hr 30min", "90 mins", "89m60"])
def test_a_number_after_the_hours_counts_minutes(text):
    assert parse_time(text) == 5400


@pytest.mark.parametrize(
    "text", ["", "-1", "nan", "1e9", "1:75", "1:60:00", "1:2:3:4", "10ms", "m"]
)
def test_what_is_no_time_is_refused(text):
    with pytest.raises(FormatError, match="not a time"):
        parse_time(text)


def test_rounding_carries_into_minutes():
    assert format_time(59.9996) == "00:01:00.000"
    assert [short_time(s) for s in (0, 7, 750, 3723)] == ["0:00", "0:07", "12:30", "1:02:03"]


@given(st.integers(0, 2_000_000), st.sampled_from(RATES))
def test_timecode_agrees_with_opentimelineio_and_reads_back(frame, counting):
    rate, drop = counting
    timecode = format_timecode(frame, rate, drop)
    assert timecode == opentime.to_timecode(
        opentime.RationalTime(frame, float(rate)), float(rate), drop
    )
    assert parse_timecode(timecode, rate) == frame


def test_drop_frame_skips_two_numbers_except_in_tenth_minutes():
    timecodes = [format_timecode(frame, NTSC, True) for frame in (1799, 1800, 17982)]
    assert timecodes == ["00:00:59;29", "00:01:00;02", "00:10:00;00"]
    with pytest.raises(FormatError, match="skips"):
        parse_timecode("00:01:00;01", NTSC)
