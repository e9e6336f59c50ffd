"""What the `MODEL` block of a SQL file, or the `@model` of a Python file, declares."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

from downwind.project.readers.sqlmesh import code
from downwind.project.readers.sqlmesh.macros import as_sql
from downwind.project.readers.sqlmesh.settings import literal
from downwind.project.readers.sqlmesh.syntax import Statement, members, properties, statements
from downwind.repository.yamls import mapping, sequence

_PLAIN = ("description", "enabled", "owner", "tags")  # the arguments of `@model` that are read as they stand


@dataclass(frozen=True)
class Model:
    """`stated` has the SQL of each property, and `local` that of a blueprint's variables. Macros are yet to expand."""

    path: str
    stated: Mapping[str, str]
    body: tuple[Statement, ...] = ()
    function: code.Function | None = None
    local: Mapping[str, str] = field(default_factory=dict)


@lru_cache(maxsize=4096)  # both revisions share nearly every file
def sql_models(path: str, text: str, dialect: str) -> tuple[Model, ...]:
    first, *body = list(statements(text, dialect)) or [Statement("", 1)]
    if not (block := re.fullmatch(r"(?is)model\s*(\(.*\))", first.text)):
        return ()
    # An audit in the same file is its block and the query after it, and changes no rows.
    audits = {at + step for at, each in enumerate(body) if re.match(r"(?i)audit\s*\(", each.text) for step in (0, 1)}
    model = Model(path, properties(block[1], dialect), tuple(each for at, each in enumerate(body) if at not in audits))
    blueprints = [properties(each, dialect) for each in members(model.stated.get("blueprints", ""), dialect)]
    return tuple(replace(model, local=each) for each in blueprints) or (model,)


def python_models(path: str, text: str, shared: Mapping[str, str]) -> Iterator[Model]:
    for function in code.decorated("model", path, text, shared):
        call = function.decorator
        given = mapping(call and literal(call))
        name = literal(call.args[0]) if call and call.args else given.get("name")
        stated = {key: as_sql(value) for key, value in given.items() if key in _PLAIN}
        if columns := mapping(given.get("columns")):
            stated["columns"] = f"({', '.join(f'{column} {kind}' for column, kind in columns.items())})"
        stated["kind"] = "full"
        if isinstance(name, str):
            stated["name"] = name
        for blueprint in sequence(given.get("blueprints")) or [{}]:
            local = {key.lower(): as_sql(value) for key, value in mapping(blueprint).items()}
            yield Model(path, stated, function=function, local=local)
