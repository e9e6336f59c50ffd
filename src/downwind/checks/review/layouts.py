"""What SQL takes no account of and ML code may rely on: the order of columns and rows, and the case of names.

They count only where a model's Python relies on them:

- The order of columns: If it gives a saved model the columns as they come.
- The column at some place: If it takes that place, as with `iloc[:, -1]`, or renames all columns from a list.
- The letter case of a name: If it asks pandas or Polars for the old one, on a warehouse that keeps the case.
- A query's `ORDER BY`, or a column in it: If it takes a lag, a rolling window or an unshuffled split of unsorted rows.
"""

import re
from collections.abc import Iterator, Sequence

from downwind.catalog.facts import DataSource
from downwind.lineage.ml import statements
from downwind.mlcode import CodeModel, Read
from downwind.sql.results import Layout, Trace
from downwind.support.regexes import regex
from downwind.support.words import listing

# Spark and Snowpark find a column in any letter case.
_CASE_SENSITIVE = regex(r"pandas|polars|to_dataframe|\.(?:fetch_?)?df\(|dbGetQuery", re.IGNORECASE)


def is_reordered(read: Read, layout: Layout) -> bool:
    """Whether the columns that it takes of both sides come in another order."""
    before, after = _lowered(layout)
    taken = {*before} & {*after} - {*map(str.lower, read.excluded)}
    return [name for name in before if name in taken] != [name for name in after if name in taken]


def displaced(read: Read, layout: Layout) -> str | None:
    """What it gets now at a place that it takes, in words."""
    before, after = _lowered(layout)
    for start, stop in read.places:
        was, now = before[start:stop], after[start:stop]
        if was != now and len(was) == len(now) == 1:
            return f"takes a column by its place, and gets {now[0]} for {was[0]}"
        if was != now:
            new = [name for name in now if name not in was]
            gotten = f"{listing(new)} too" if new else "others there"
            return f"takes columns by their places, and gets {gotten}"
    return None


def respelled(layout: Layout) -> dict[str, str]:
    """The new spelling of each column whose name changes in nothing but its letter case."""
    after = {name.lower(): name for name in layout.after}
    return {name: after[name.lower()] for name in layout.before if after.get(name.lower(), name) != name}


def misspells(read: Read, old: str, new: str, code: str) -> bool:
    """Whether code asks a frame for a column in its old spelling alone."""

    def asks_for(name: str) -> bool:
        return bool(re.search(rf"""(["']){re.escape(name)}\1|[\w\])][.$]{re.escape(name)}\b(?!\()""", code))

    is_exact = old.lower() in read.named and not read.renames_all and _CASE_SENSITIVE.search(code)
    return bool(is_exact) and asks_for(old) and not asks_for(new)


def gets_all_columns(read: Read) -> bool:
    """Whether it takes a table's columns as they are, and does not list them in a query."""
    trace = _trace(read)
    return not read.query or bool(trace and trace.stars)


def query_lines(was: Read, now: Read, model: CodeModel) -> Iterator[str]:
    """For a model's own query that is edited."""
    old, new = _trace(was), _trace(now)
    if not (old and new):
        return
    layout = Layout(*(tuple(output.name for output in trace.outputs) for trace in (old, new)))
    if now.needs_row_order and old.order != new.order:
        yield f"The {now.role} query sorts its rows otherwise, and the code relies on their order."
    if what := displaced(now, layout):
        yield f"After the {now.role} query, the code {what}."
    elif now.columns is None and any(read.needs_column_order for read in model.reads) and is_reordered(now, layout):
        yield f"The {now.role} query gives its columns in another order, and a saved model takes them as they come."


def _trace(read: Read) -> Trace | None:
    return statements.follow(DataSource(read.dialect, query=read.query), {}).trace if read.query else None


def _lowered(layout: Layout) -> Iterator[Sequence[str]]:
    return ([name.lower() for name in side] for side in layout)
