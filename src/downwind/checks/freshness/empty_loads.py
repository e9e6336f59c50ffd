"""Days before a table's newest row that are missing, or all zeros, while upstream has rows."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

from downwind.checks.freshness.grain import DAY
from downwind.checks.freshness.hop import RECENT_DAYS, HopLag


def empty_loads(hops: Sequence[HopLag], now: datetime) -> dict[date, HopLag]:
    """Each such day, with the hop that shows it. A day that a feed of the table lacks too is not the table's fault."""
    daily = [hop for hop in hops if hop.grain <= DAY and not hop.own.rewritten]
    found: dict[date, HopLag] = {}
    for hop in daily:
        since = now.astimezone(hop.own.history.zone).date() - timedelta(RECENT_DAYS)
        for day in sorted(_missing(hop) | _zeroed(hop)):
            if since <= day < hop.own.newest.date() and not any(_lacks(other, day) for other in daily):
                found.setdefault(day, hop)
    return dict(sorted(found.items()))


def _missing(hop: HopLag) -> set[date]:
    absent = [period for period in hop.expected if date.fromordinal(period) not in hop.own.history.days]
    return {date.fromordinal(period) for period in absent if hop.dependable and hop.should_have_rows(period)}


def _zeroed(hop: HopLag) -> set[date]:
    """Days on which most of the measures that are hardly ever zero are zero."""
    days, upstream = hop.own.history.days, hop.upstream.days_for(hop.own)
    present = {day: days[day] for day in map(date.fromordinal, hop.expected) if day in days and day in upstream}
    zeros: list[set[date]] = []
    for place in range(len(hop.own.candidate.probe.measures)):
        peaks = {day: bucket.peaks[place] for day, bucket in present.items()}
        zero = {day for day, peak in peaks.items() if not peak}
        # A number whose largest value never varies in a day of many rows labels them, as a zone does.
        is_label = len(set(peaks.values())) == 1 and all(bucket.rows > 1 for bucket in present.values())
        if not is_label and hop.are_rare({day.toordinal() for day in zero}):
            zeros.append(zero)
    return {day for day in set().union(*zeros) if sum(day in zero for zero in zeros) > len(zeros) / 2}


def _lacks(hop: HopLag, day: date) -> bool:
    days = hop.upstream.days_for(hop.own)
    if day not in days:
        usual = sum(other.weekday() == day.weekday() for other in days) > len(days) / 10
        return hop.upstream.regular and usual and min(days) < day < max(days)
    all_zero = [other for other, bucket in days.items() if not any(bucket.peaks)]
    return day in all_zero and len(all_zero) <= len(days) / 2
