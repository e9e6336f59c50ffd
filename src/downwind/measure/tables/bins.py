"""The steps of a histogram. They come from means and deviations, so they give away no row's value."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable

BINS = 12
#: An aggregate of fewer values than this is as good as the values.
FEWEST_SUMMARISED = 5

Range = tuple[float, float]


def span_of(sides: Iterable[tuple[float, float]]) -> Range | None:
    """What holds nearly all of each side, given its mean and its deviation."""
    ends = [mean + sign * (2.5 * deviation or abs(mean) / 10 or 1) for mean, deviation in sides for sign in (-1, 1)]
    if not ends:
        return None
    unit = 10 ** math.floor(math.log10((max(ends) - min(ends)) / BINS or 1))
    return tidy(math.floor(min(ends) / unit) * unit), tidy(math.ceil(max(ends) / unit) * unit)


def edges(span: Range) -> list[float]:
    return [span[0] + (span[1] - span[0]) * step / BINS for step in range(1, BINS)]


def binned(values: Iterable[float], span: Range) -> tuple[int, ...]:
    between = edges(span)
    counts = Counter(bisect_right(between, value) for value in values)
    return tuple(counts[place] for place in range(BINS))


def tidy(number: float) -> float:
    """Without the last digits, which depend on the order of a sum."""
    return float(f"{number:.10g}")
