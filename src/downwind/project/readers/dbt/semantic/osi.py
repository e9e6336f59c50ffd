"""Open Semantic Interchange's JSON, as the entries of YAML that dbt 1.12 makes of it."""

import json
from collections.abc import Iterator

from sqlglot import exp

from downwind.project.readers.dbt.configuration.packages import Package
from downwind.project.readers.dbt.semantic.reading import SemanticEntry, Yaml
from downwind.project.readers.dbt.semantic.spelling import AS_WRITTEN
from downwind.report import Gap
from downwind.repository.files import UnreadableError
from downwind.repository.yamls import mapping, mappings, sequence
from downwind.sql.parse.parser import UnreadableSqlError, parse

_AGGREGATES: dict[type, str] = {exp.Sum: "sum", exp.Avg: "average", exp.Min: "min", exp.Max: "max", exp.Count: "count"}


def osi_entries(text: str, path: str) -> list[SemanticEntry]:
    """A dataset's `model` is the name of its table in the warehouse."""
    try:
        models = json.loads(text)["semantic_model"]
    except (ValueError, RecursionError, KeyError, TypeError):
        reason = f"{path} is not JSON with a `semantic_model`, as Open Semantic Interchange has it."
        raise UnreadableError(reason, "Correct the file; dbt cannot read it either.") from None
    entries: list[SemanticEntry] = []
    for model in mappings(models):
        datasets = mappings(model.get("datasets"))
        entries += (SemanticEntry("semantic_models", path, _semantic_model(each, model)) for each in datasets)
        for metric in mappings(model.get("metrics")):
            own = {"name": metric.get("name"), "description": metric.get("description")}
            entries += (SemanticEntry("metrics", path, each) for each in _metrics(own, _sql(metric), datasets))
    return entries


def unread_osi(old: Package, new: Package) -> Iterator[Gap]:
    """The files that changed, and that one side or the other cannot read."""
    for package in (new, old):
        for path in (path for path in package.osi_files if not old.files.same(path, new.files, path)):
            try:
                osi_entries(package.files.text(path) or "", package.files.shown(path))
            except UnreadableError as error:
                yield Gap(new.files.shown(path), error.message, error.hint)


def _sql(stated: Yaml) -> str:
    spellings = mappings(mapping(stated.get("expression")).get("dialects"))
    chosen = next((each for each in spellings if each.get("dialect") == "ANSI_SQL"), next(iter(spellings), {}))
    return str(chosen.get("expression") or "")


def _semantic_model(dataset: Yaml, model: Yaml) -> Yaml:
    outgoing = (each for each in mappings(model.get("relationships")) if each.get("from") == dataset.get("name"))
    keys = {
        "primary": sequence(dataset.get("primary_key")),
        "unique": [column for key in sequence(dataset.get("unique_keys")) for column in sequence(key)],
        "foreign": [column for each in outgoing for column in sequence(each.get("from_columns"))],
    }

    def element(field: Yaml) -> Yaml:
        otherwise = "time" if mapping(field.get("dimension")).get("is_time") else "categorical"
        kind = next((kind for kind, columns in keys.items() if field.get("name") in columns), otherwise)
        return {"name": field.get("name"), "type": kind, "expr": _sql(field)}

    elements = list(map(element, mappings(dataset.get("fields"))))
    return {
        "name": dataset.get("name"),
        "model": dataset.get("source"),
        "entities": [each for each in elements if each["type"] in keys],
        "dimensions": [each for each in elements if each["type"] not in keys],
    }


def _metrics(own: Yaml, sql: str, datasets: list[Yaml]) -> Iterator[Yaml]:
    """A division is a ratio of two further metrics, which others may name."""
    try:
        tree = parse(sql).unnest()
    except UnreadableSqlError:
        tree = None
    if isinstance(tree, exp.Div) and not any(isinstance(side.unnest(), exp.Div) for side in (tree.left, tree.right)):
        names = {side: f"{own['name']}_{side}" for side in ("numerator", "denominator")}
        for name, side in zip(names.values(), (tree.left, tree.right), strict=True):
            yield from _metrics({"name": name}, side.sql(), datasets)
        yield own | {"type": "ratio"} | names
    elif tree and len(owners := _owners(tree, datasets)) == 1:
        for column in tree.find_all(exp.Column):
            column.set("table", None)
        yield own | {"semantic_model": owners[0]} | _aggregate(tree)
    else:  # which is compared as it is written
        yield own | {"expression": sql, "model": [each.get("source") for each in datasets]}


def _owners(tree: exp.Expr, datasets: list[Yaml]) -> list[object]:
    """The datasets of its columns. One that is not qualified is in the first with such a field, or else the first."""

    def has(dataset: Yaml, name: str) -> bool:
        return any(
            name in (each.get("name"), _sql(each).rpartition(".")[2]) for each in mappings(dataset.get("fields"))
        )

    first = datasets[0].get("name") if datasets else None
    found = (
        column.table or next((each.get("name") for each in datasets if has(each, column.name)), first)
        for column in tree.find_all(exp.Column)
    )
    return list(dict.fromkeys(map(str, found))) or [first]


def _aggregate(tree: exp.Expr) -> Yaml:
    agg, value = _AGGREGATES.get(type(tree)), tree.args.get("this")
    if agg == "count" and isinstance(value, exp.Distinct) and len(value.expressions) == 1:
        return {"agg": "count_distinct", "expr": value.expressions[0].sql()}
    if agg and value and not isinstance(value, exp.Distinct) and not tree.expressions:
        return {"agg": agg, "expr": value.sql()}
    return {"agg": AS_WRITTEN, "expr": tree.sql()}
