"""How far an edit moves what was there. It ranks differences for a reader, and proves nothing equal."""

from collections import Counter
from collections.abc import Iterable, Sequence

from downwind.sql.compare.widening import INTEGER_BYTES
from downwind.sql.form.terms import AGGREGATES, NULL, VARIES, Term
from downwind.sql.results import Shift
from downwind.support.regexes import regex

_MOST_STEPS, _DEEPEST = 20_000, 100  # beyond these, the edit is taken to alter
# A value comes back whole from these types. Any other may round it or cut it short.
_ROOMY = regex(r"TEXT|N?VARCHAR|STRING|DOUBLE|FLOAT64|JSON|VARIANT|(TIMESTAMP|DATETIME)\w*(\([6-9]\))?[A-Z ]*")
_UNORDERED = ("set", "and", "or", "eq", "neq", "add", "mul")
_SCALE = regex(r"DECIMAL\(\d+, ?(\d+)\)")
_FROM_ISO_TEXT = ("fromiso8601timestamp", "fromiso8601timestampnanos")


def shift_of(old: Term, new: Term) -> Shift:
    """Of a column's values, or of a table's rows."""
    shift = _Shifts().between(old, new, 0)
    was, now = ({place.table for place in term.reads} for term in (old, new))
    return Shift.REREADS if shift == Shift.ALTERS and was - now and now - was else shift


class _Shifts:
    def __init__(self) -> None:
        self._known: dict[tuple[Term, Term], Shift] = {}

    def between(self, old: Term, new: Term, depth: int) -> Shift:
        if old == new:
            return Shift.KEEPS
        if depth > _DEEPEST or len(self._known) > _MOST_STEPS:
            return Shift.ALTERS
        if (old, new) not in self._known:
            self._known[old, new] = self._shift(_bare(old), _bare(new), depth + 1)
        return self._known[old, new]

    def _shift(self, old: Term, new: Term, depth: int) -> Shift:
        if old == new:
            return Shift.KEEPS
        if old == NULL:
            return Shift.ADDS
        if (old.op == "variants") != (new.op == "variants"):  # it became incremental, or ceased to be
            old, new = (each.args[0] if each.op == "variants" else each for each in (old, new))
            return self.between(old, new, depth)
        if old.op == new.op == "rows":
            return self._rows(_built_whole(old), _built_whole(new), depth)
        if {old.op, new.op} & {"branches", "union"}:
            return self._branches(_alternatives(old), _alternatives(new), depth)
        if "either" in (old.op, new.op):  # a column that is not qualified, among tables whose columns are not known
            olds, news = (each.args[0].args if each.op == "either" else (each,) for each in (old, new))
            return min(self.between(one, other, depth) for one in olds for other in news)
        if old.op == new.op == "case" and _gains_cases(old, new):
            return Shift.ADDS
        if old.op == "case" and old.args[-1] == NULL and set(old.args[1:-1:2]) == {new}:  # a guard that goes
            return Shift.ADDS
        if "coalesce" in (old.op, new.op):
            return self._fallbacks(_tried(old), _tried(new), depth)
        if _is_looked_up(old) != _is_looked_up(new):
            old, new = (each.args[1] if _is_looked_up(each) else each for each in (old, new))
            return self.between(old, new, depth)
        if old.op == new.op == "cast" and _rounds_alike(old, new) and not _narrows(old.label, new.label):
            return self._in_order(old.args, new.args, depth)
        if old.op == new.op and old.op in _UNORDERED:
            return self._matched(old.args, new.args, depth)
        if (old.op, old.label, len(old.args)) != (new.op, new.label, len(new.args)) or not old.args:
            return Shift.ALTERS
        return self._in_order(old.args, new.args, depth)

    def _in_order(self, olds: Sequence[Term], news: Sequence[Term], depth: int) -> Shift:
        return _worst(self.between(old, new, depth) for old, new in zip(olds, news, strict=False))

    def _each_found(self, olds: Sequence[Term], news: Sequence[Term], depth: int) -> Shift:
        def nearest(old: Term) -> Shift:
            shifts = (self.between(old, new, depth) for new in ([old] if old in news else news))
            return min(shifts, default=Shift.ALTERS)

        return _worst(map(nearest, olds))

    def _matched(self, olds: Sequence[Term], news: Sequence[Term], depth: int) -> Shift:
        kept = set(olds).intersection(news)
        gone, come = ([each for each in side if each not in kept] for side in (olds, news))
        return self._each_found(gone, come, depth) if len(gone) == len(come) else Shift.ALTERS

    def _branches(self, olds: Sequence[Term], news: Sequence[Term], depth: int) -> Shift:
        """A further branch brings new rows. With as many as before, each must answer to one of its own."""
        if len(news) > len(olds):
            return max(self._each_found(olds, news, depth), Shift.ADDS)
        gone, come = Counter(olds) - Counter(news), Counter(news) - Counter(olds)
        return self._each_found(list(gone), list(come) or news, depth)

    def _fallbacks(self, olds: Sequence[Term], news: Sequence[Term], depth: int) -> Shift:
        """A fallback that comes, or one on another column that goes, decides only which values are missing."""
        if any(not each.holds & VARIES for each in olds[len(news) :]):
            return Shift.ALTERS
        return max(self._in_order(olds, news, depth), Shift.KEEPS if len(olds) == len(news) else Shift.ADDS)

    def _rows(self, old: Term, new: Term, depth: int) -> Shift:
        """A left join is there to look something up, and is taken to leave the population as it is."""
        olds, news = ([each for each in side.args[0].args if _bare(each).op != "optional"] for side in (old, new))
        if len(news) == 1 and news[0].op == "union" and not new.args[1].args and all(o.op != "union" for o in olds):
            return self._branches([old], news[0].args, depth)
        return max(self._matched(olds, news, depth), self.between(old.args[1], new.args[1], depth))


def _bare(term: Term) -> Term:
    """Without what only hands a value on. An aggregate keeps its member, since its rows decide its value."""
    while True:
        if term.op in ("field", "side") and not (term.args[1].holds & AGGREGATES or _is_looked_up(term)):
            term = term.args[1]
        elif term.op == "copy" or _keeps_value(term):
            term = term.args[0]
        else:
            return term


def _gains_cases(old: Term, new: Term) -> bool:
    """Further branches of a CASE that had no ELSE, which can take only the rows that it left NULL."""
    olds, news = (list(zip(each.args[:-1:2], each.args[1::2], strict=True)) for each in (old, new))
    compared = ({arg for arg in when.args if arg.holds} if when.op == "eq" else {when} for when, _ in news)
    is_lookup = len(set[Term]().union(*compared)) == 1  # in which the order plays no part
    return old.args[-1] == NULL and (olds == news[: len(olds)] or (is_lookup and set(olds) < set(news)))


def _is_looked_up(term: Term) -> bool:
    return term.op == "field" and term.args[0].op == "optional"


def _built_whole(rows: Term) -> Term:
    """Which rows an incremental run takes up says nothing of which rows the table is for."""
    members, predicates = rows.args
    is_incremental = len(members.args) == 1 and members.args[0].op == "variants" and not predicates.args
    return members.args[0].args[0].args[0] if is_incremental else rows


def _keeps_value(term: Term) -> bool:
    if term.op != "cast":
        return len(term.args) == 1 and (term.op in _FROM_ISO_TEXT or term.label.endswith("=to_iso8601"))
    source = term.args[0]
    if term.label in INTEGER_BYTES and source.type in INTEGER_BYTES:
        return not _narrows(source.type, term.label)
    return source == NULL or bool(_ROOMY.fullmatch(term.label))


def _narrows(old: str, new: str) -> bool:
    """Everyday values overflow an integer that is smaller than INT, and some warehouses then wrap them round."""
    usual = INTEGER_BYTES["INT"]
    return INTEGER_BYTES.get(new, usual) < min(INTEGER_BYTES.get(old, usual), usual)


def _rounds_alike(old: Term, new: Term) -> bool:
    return _places(old) is not None and _places(old) == _places(new)


def _places(cast: Term) -> int | None:
    """How many decimal places a cast to an exact number keeps."""
    if scale := _SCALE.fullmatch(cast.label):
        return int(scale[1])
    return 0 if cast.label in INTEGER_BYTES else None


def _alternatives(term: Term) -> Sequence[Term]:
    return term.args if term.op in ("branches", "union") else [term]


def _tried(term: Term) -> Sequence[Term]:
    return term.args if term.op == "coalesce" else [term]


def _worst(shifts: Iterable[Shift]) -> Shift:
    worst = Shift.KEEPS
    for shift in shifts:
        if (worst := max(worst, shift)) == Shift.ALTERS:
            break
    return worst
