from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from downwind.support.times import date_order, read_time

SPELLED = {
    "2026-03-10T13:05:00": [
        "2026-03-10 13:05",
        " 2026-03-10T22:05:00+09:00 ",
        "2026-03-10 08:05:00.000 -0500",
        "2026-03-10 13:05:00+00",
        "2026-03-10 13:05:00 UTC",
        "2026/3/10 1:05 pm",
        "20260310T130500Z",
        "03/10/2026 01:05:00 PM",
        "3/10/26 13:05",
        "10-MAR-2026 13:05:00",
        "Tue, 10 Mar 2026 13:05:00 GMT",
        "March 10, 2026 at 1:05 PM",
        1773147900,
        1773147900.0,
        "1773147900000",
        Decimal(1773147900000000),
        1773147900000000000,
        20260310130500,
    ],
    "2026-03-10T00:00:00": [date(2026, 3, 10), 20260310, "20260310", "10 March 2026", "3/10/2026 12:00 AM"],
    "2026-03-01T00:00:00": [202603, "2026-03", "Mar 2026"],
    "2026-03-09T00:00:00": ["2026-W11"],
    "2026-04-01T00:00:00": ["2026-Q2"],
}


@pytest.mark.parametrize(("meant", "value"), [(meant, value) for meant, values in SPELLED.items() for value in values])
def test_spellings(meant, value):
    assert read_time(value) == datetime.fromisoformat(meant).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    "junk", [None, "", "n/a", 0, -1, 42.5, True, float("nan"), "2026-02-30", "0000-00-00", "1.2.3", 20261345, b"x"]
)
def test_junk(junk):
    assert read_time(junk) is None


def test_a_zone_applies_only_to_values_that_state_none():
    tokyo = ZoneInfo("Asia/Tokyo")
    assert read_time("2026-03-10 18:00", tokyo) == read_time("2026-03-10 09:00Z", tokyo) == read_time(1773133200, tokyo)


@pytest.mark.parametrize(
    ("values", "order"),
    [(["03/04/2026", "25/04/2026"], "day_first"), (["04/25/2026"], "month_first"), (["03/04/2026"], None)],
)
def test_date_order(values, order):
    assert date_order(values) == order


@given(st.datetimes(datetime(1990, 1, 1), datetime(2200, 1, 1)), st.integers(-14 * 60, 14 * 60))
def test_iso_text_is_read_as_written(moment, minutes):
    zoned = moment.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    assert read_time(zoned.isoformat()) == zoned


@given(st.text("0123456789-/:.+ TZWQapm,") | st.text() | st.floats() | st.integers() | st.decimals() | st.datetimes())
def test_nothing_raises_and_every_time_has_a_zone(value):
    moment = read_time(value)
    assert moment is None or moment.astimezone(ZoneInfo("Pacific/Kiritimati")) == moment
