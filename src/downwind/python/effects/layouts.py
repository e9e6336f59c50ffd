"""Where code relies on what SQL takes no account of: the order of columns or rows, and the letter case of names."""

from downwind.python.events import Read
from downwind.python.syntax import words
from downwind.python.values.basic import Call, Const, Map, Opaque, Seq, Value, truth, within
from downwind.python.values.frames import Frame
from downwind.support.regexes import regex

_ALONG_THE_ROWS = words("""
    backfill bfill cum_sum cumcount cummax cummin cumprod cumsum diff ewm expanding ffill forward_fill interpolate
    pct_change rolling rolling_mean rolling_sum shift
""")
_SORTS = words("orderBy order_by sort sort_index sort_values")
_TIME_SERIES = regex(r"\b(?:tsa|pmdarima|sktime|TimeSeriesSplit)\b")


def note_method(call: Call, frame: Frame) -> None:
    if call.name in _SORTS:
        for source in _sources(frame):
            source.layout.is_sorted = True
    elif call.name in _ALONG_THE_ROWS or (call.name == "drop_duplicates" and call.arg(0, "subset")):
        _note_row_order(frame)
    elif call.name == "rename" and not isinstance(call.arg(0, "columns", "mapper"), Map):
        note_new_names(frame, None)


def note_item(frame: Frame, rows: Value | None, columns: Value | None) -> None:
    """As in `frame.iloc[:1000, -1]`."""
    if isinstance(rows, Opaque) and rows.path == "slice":
        _note_row_order(frame)
    note_places(frame, columns)


def note_places(frame: Frame, key: Value | None) -> None:
    spans = _spans(key)
    for origin in frame.rest if spans else ():
        # Once the code has dropped or added columns, a place in the frame is another in the table.
        is_as_read = len(frame.rest) == 1 and not origin.but and not frame.columns
        origin.source.layout.places.update(spans if is_as_read else [(None, None)])


def note_new_names(frame: Frame, names: Value | None) -> None:
    """All its columns get new names: those of a list, by place, or else the old ones in another form."""
    for origin in frame.rest:
        origin.source.layout.is_renamed = True
        if isinstance(names, Seq) and not names.open:
            origin.source.layout.places.add((None, None))


def note_selection(frame: Frame) -> None:
    """By names that are not known here, which then decide the order."""
    for origin in frame.rest:
        origin.source.layout.is_selected = True


def note_fit(call: Call, estimator: Value | None) -> None:
    parts = within(Opaque, estimator, *call.given)
    parts += within(Opaque, *(setting for part in parts for setting in part.kwargs.values()))
    if _TIME_SERIES.search(" ".join([call.path, *(part.path for part in parts)])):
        for frame in within(Frame, *call.given, *(value for part in parts for value in part.args)):
            _note_row_order(frame)


def note_split(call: Call) -> None:
    """Unshuffled, the last rows are held out."""
    if (shuffle := call.arg(None, "shuffle")) and truth(shuffle) is False:
        for frame in within(Frame, *call.given):
            _note_row_order(frame)


def note_scoring(frame: Frame) -> None:
    """A fitted model is given the columns as they come."""
    for origin in frame.rest:
        origin.source.layout.needs_column_order |= not origin.source.layout.is_selected


def _note_row_order(frame: Frame) -> None:
    for source in _sources(frame):
        source.layout.needs_row_order |= not source.layout.is_sorted


def _sources(frame: Frame) -> set[Read]:
    return {origin.source for origin in frame.values}


def _spans(key: Value | None) -> list[tuple[int | None, int | None]]:
    match key:
        case Const(value=int(place)):
            return [(place, place + 1 or None)]
        case Opaque(path="slice", args=[Const(value=int() | None as start), Const(value=int() | None as stop), _]):
            return [(start, stop)]
        case Seq():
            return [span for each in key.items if isinstance(each, Const) for span in _spans(each)]
    return []
