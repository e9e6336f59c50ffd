"""Splink, whose linker is given its tables when it is made, and then learns from them and matches their rows."""

from dataclasses import replace

from downwind.python.effects import learning, storage
from downwind.python.execution import Execution
from downwind.python.registry import calls, packages
from downwind.python.values.basic import (
    HOLE,
    Call,
    Opaque,
    Seq,
    Text,
    Value,
    digest_of,
    keywords_of,
    known,
    walk,
    within,
)
from downwind.python.values.frames import Frame, stacked
from downwind.support.regexes import regex

packages.add("splink")

_ABOUT_COLUMNS = regex(r"comparisons|blocking_rules\w*|additional_columns_to_retain|\w+_column_name")
# In a rule's SQL, what is no string and no function. Either side's copy of a column ends in `_l` or `_r`.
_NAME = regex(r"'[^']*'|\b[lr]\.|\b([A-Za-z_]\w*?)(?:_[lr])?\b(?!\s*\()")
_KEYWORDS = frozenset({"and", "or", "not", "is", "null", "else", "in", "like", "as", "true", "false"})


calls.add(learning.configured, "splink.*.configure")


@calls("splink.*.*Linker")
def _linker(run: Execution, call: Call) -> Value | None:
    if not (given := call.arg(0, "input_table_or_tables")):
        return None
    inputs = given.items if isinstance(given, Seq) else [given]
    tables = [storage.named_table(run, call, each) if isinstance(each, Text) else each for each in inputs]
    rules = _rules(call.arg(1, "settings", "settings_dict"))
    return Opaque("splink.Linker", call.digest, made=True, attrs={"tables": Seq(tables), "rules": rules})


@calls("splink.Linker.*.estimate_*")
def _estimate(run: Execution, call: Call) -> Value | None:
    if not (linker := _linker_of(call)):
        return None
    linker.digest = digest_of(linker, call.digest)
    linker.model = learning.record_fit(run, _on_its_tables(call, linker), None)
    return Opaque(digest=call.digest)


@calls("splink.Linker.*.predict splink.Linker.*.deterministic_link")
def _predict(run: Execution, call: Call) -> Value | None:
    if not (linker := _linker_of(call)):
        return None
    on_tables = _on_its_tables(call, linker)
    # With weights that its settings state, it is made here as a fit would make it.
    linker.model = linker.model or learning.record_fit(run, on_tables, None)
    return learning.score(run, linker, on_tables)


def _linker_of(call: Call) -> Opaque | None:
    return next((each for each in within(Opaque, call.receiver) if "tables" in each.attrs), None)


def _on_its_tables(call: Call, linker: Opaque) -> Call:
    frames = within(Frame, linker.attrs["tables"])
    if names := _columns(linker.attrs["rules"], *call.args):
        frames = [frame.select(names, None) for frame in frames]
    data = stacked(frames, digest_of(*frames, linker, call.digest)) if frames else linker.attrs["tables"]
    return replace(call, args=[data], kwargs={})


def _rules(settings: Value | None) -> Value:
    """The settings that name columns."""
    stated = keywords_of(settings)
    rules: dict[str, Value] = {"unique_id_column_name": Text("unique_id")}
    rules |= {key: value for key, value in stated.items() if _ABOUT_COLUMNS.fullmatch(key)}
    return Seq(list(rules.values())) if "comparisons" in stated else Opaque()


def _columns(*rules: Value) -> list[Text] | None:
    """None if a rule is not known in full."""
    for each in walk(rules):
        is_unknown = isinstance(each, Opaque) and not (each.path.startswith("splink.") and each.args)
        if is_unknown or isinstance(each, Frame) or (isinstance(each, Text) and HOLE in each.text):
            return None
    names = (name for text in within(Text, *rules) for name in _NAME.findall(known(text) or ""))
    return [Text(name, sure=False) for name in dict.fromkeys(names) if name and name.lower() not in _KEYWORDS]
