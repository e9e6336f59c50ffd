"""Models that a warehouse fits and scores: BigQuery ML, also through dbt, Redshift, Snowflake and Databricks."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from downwind.mlcode.candidates import SQL, Candidates
from downwind.mlcode.dbt import DbtProjects, split_config
from downwind.mlcode.literals import literals
from downwind.mlcode.naming import name_from_path
from downwind.mlcode.queries import is_comparable, reads_of
from downwind.mlcode.records import CodeModel, Role
from downwind.repository.files import stem
from downwind.repository.sites import Site
from downwind.sql.text import (
    NAME,
    OPEN,
    STRING,
    closing,
    masked,
    plain,
    table_name,
    text_digest,
    uncommented,
    with_ctes,
    with_names,
)


def _pattern(expression: str) -> re.Pattern[str]:
    return re.compile(expression, re.IGNORECASE)


MODEL_CALLS = (
    r"(?i)\b(?:create|replace)\s+(?:model|snowflake\.ml)\b"
    r"|(?:\bml\.|!)(?:predict|forecast|detect_anom|recommend|explain_)|\bai_query\s*\("
)
_CREATE = _pattern(rf"\bcreate\s+(?:or\s+replace\s+)?(model|snowflake\.ml\.\w+)\s+(?:if\s+not\s+exists\s+)?({NAME})")
_CLAUSE = _pattern(r"\s*(?:transform|options|input|output)\s*\(")
_AS_QUERY = _pattern(rf"\s*as\b\s*(?=[\s(]*(?:select\b|with\b|training_data\b|{OPEN}))(\(\s*training_data\s+as\s*\()?")
_FROM = _pattern(rf"\s*from\s*(?:\(|({NAME}))")
_FUNCTION = _pattern(rf"\bfunction\s+({NAME})")
_LABEL = _pattern(
    r"""(?:input_label_cols|time_series_data_col|target_colname)["']?\s*(?:=>|=|:)[\s\[]*["'](\w+)|\btarget\s+"?(\w+)"""
)
_REGISTERED = _pattern(r"""vertex_ai_model_id["']?\s*[=:]\s*["']([\w-]+)["']""")
_INPUT_DATA = _pattern(
    r"input_data\s*=>\s*(?:system\$reference\s*\(\s*'\w+'\s*,\s*'(?P<named>[^']+)'"
    rf"|system\$query_reference\s*\(\s*'(?P<quoted>(?:[^']|'')+)'|table\s*\(\s*(?:(?P<table>{NAME})\s*\))?)"
)
_ML_CALL = _pattern(
    rf"\bml\.(?:predict|forecast|detect_anomalies|recommend|explain_predict|explain_forecast)\s*\(\s*model\s+({NAME})"
)
_ML_INPUT = _pattern(rf"\s*,\s*(?:struct\s*\([^()]*\)\s*,\s*)?(?:table\s+({NAME})|\()")
_METHOD_CALL = _pattern(rf"(?<![\w$.-])({NAME})!(?:predict|forecast|detect_anomalies)\s*\(")
_ENDPOINT_CALL = _pattern(r"""\bai_query\s*\(\s*(?:endpoint\s*=>\s*)?["']([\w-]+)["']""")
_MODEL_ALIAS = _pattern(rf"\bwith\s+(\w+)\s+as\s+model\s+({NAME})(?:\s+version\s+\S+)?")
_DBT_ML_CALL = re.compile(
    r"""\{\{-?\s*dbt_ml\.(?:predict|forecast|detect_anomalies|recommend)\(\s*(?:\w+\s*=\s*)?["']?([\w.]+)["']?\s*"""
    r"""(?:,\s*(?:source\s*=\s*)?["']?([A-Za-z_][\w.]*+)(?!\s*=))?[^{}]*\}\}"""
)
_WRITE = _pattern(
    rf"\b(?:create\s+(?:or\s+replace\s+)?(?:table|view)(?:\s+if\s+not\s+exists)?|insert\s+into|merge(?:\s+into)?)\s+({NAME})"
)


class ModelScript:
    """Plain SQL that starts on some line of a file. `node` is the dbt model that it is."""

    def __init__(self, sql: str, start: Site, node: str | None) -> None:
        self.sql, self.mask, self.start, self.node = sql, masked(sql), start, node

    def site(self, position: int) -> Site:
        return Site(self.start.path, self.start.line + self.sql.count("\n", 0, position))

    def rest(self, position: int) -> str:
        """Up to the end of the brackets or the statement that this position is in."""
        return self.sql[position : closing(self.mask, position)]

    def before(self, position: int) -> str:
        return self.sql[self.mask.rfind(";", 0, position) + 1 : position]

    def statement(self, position: int) -> str:
        end = self.mask.find(";", position)
        return self.before(position) + self.sql[position : end if end >= 0 else None]


class ModelUse(NamedTuple):
    """A statement that fits or scores. `options` are all that it says beside its `query`."""

    role: Role
    name: str | None
    site: Site
    query: str
    dialect: str
    options: str = ""
    node: str | None = None
    output: str | None = None


def read_statements(
    picked: Candidates, dbt: DbtProjects, nodes: Sequence[str], paths: Sequence[str]
) -> list[CodeModel]:
    def scripts(paths: Sequence[str]) -> list[ModelScript]:
        return [script for path in paths for script in _scripts(path, picked.files.legible(path), dbt.node(path))]

    found = scripts(paths)
    fits = [_dbt_fit(path, picked.files.legible(path), dbt.configs[path]) for path in nodes]
    fits += [fit for script in found for fit in _fits(script)]
    scores = [score for script in found for score in _scores(script)]
    for fit in fits:
        # Redshift scores through a function, whose name is known only now.
        if fit.dialect == "redshift" and (function := _FUNCTION.search(fit.options)):
            called = re.sub(r"\W", "", function[1].rpartition(".")[2])
            callers = picked.files.matching(SQL, f"{called.lower()}|{called.upper()}|{called}")
            scores += _calls(called, fit, scripts([path for path in callers if picked.wanted(path)]))
    uses: dict[str, list[ModelUse]] = {}
    for use in (*fits, *scores):
        uses.setdefault(_owner(use, fits), []).append(use)
    return [_model(name, its_uses) for name, its_uses in uses.items()]


def _scripts(path: str, text: str, node: str | None) -> Iterator[ModelScript]:
    if not path.endswith(SQL):
        held = (literal for literal in literals(path, text) if re.search(MODEL_CALLS, uncommented(literal.text)))
        yield from (ModelScript(plain(literal.text), Site(path, literal.line), None) for literal in held)
        return
    sql = _DBT_ML_CALL.sub(_as_ml_call, with_names(split_config(text)[1]))
    yield (script := ModelScript(plain(sql), Site(path, 1), node))
    for string in re.finditer(rf'{STRING}|"[^"\n]*"', script.sql):  # as given to EXECUTE IMMEDIATE
        if _CREATE.search(string[0]) or _ML_CALL.search(string[0]):
            quotes = 3 if string[0][:3] in ('"""', "'''") else 1
            if quotes == 3 or string[0][0] == "'":
                yield ModelScript(string[0][quotes:-quotes].replace("\\", ""), script.site(string.start()), node)


def _as_ml_call(macro: re.Match[str]) -> str:
    return f"ml.predict(model {macro[1]}{f', table {macro[2]}' if macro[2] else ''})" + "\n" * macro[0].count("\n")


def _dbt_fit(path: str, text: str, settings: str) -> ModelUse:
    config, sql = split_config(text)
    # Of what another model makes of a table, only the table is known.
    query = plain(_DBT_ML_CALL.sub(lambda macro: f"(select {OPEN} from {macro[2] or OPEN})", with_names(sql)))
    line = query.count("\n", 0, len(query) - len(query.lstrip())) + 1
    return ModelUse("training", stem(path), Site(path, line), query, "bigquery", f"{config} {settings}", stem(path))


def _fits(script: ModelScript) -> Iterator[ModelUse]:
    for create in _CREATE.finditer(script.mask):
        name, position, statement = _short(create[2]), create.end(), script.rest(create.end())
        while clause := _CLAUSE.match(script.mask, position):
            position = closing(script.mask, clause.end()) + 1
        if create[1].lower() != "model":
            query, dialect = _input_data(statement), "snowflake"
        elif given := _AS_QUERY.match(script.mask, position):
            query, dialect = script.rest(given.end()), "bigquery"
        elif (given := _FROM.match(script.mask, position)) and _FUNCTION.search(statement):
            query, dialect = _given(script, given), "redshift"
        else:
            continue  # a remote or imported model, or prose
        if query and (name or query.strip("() \n") != OPEN):
            yield ModelUse("training", name, script.site(create.start()), query, dialect, statement.replace(query, ""))


def _scores(script: ModelScript) -> Iterator[ModelUse]:
    for call in _ML_CALL.finditer(script.mask):
        given = _ML_INPUT.match(script.mask, call.end())
        query = with_ctes(_given(script, given).strip(), script.before(call.start())) if given else ""
        yield _score(script, call.start(), _short(call[1]), query, "bigquery")
    for call in _METHOD_CALL.finditer(script.mask):
        query = _input_data(script.rest(call.end())) or _around(script, call.start())
        aliases = {alias.lower(): name for alias, name in _MODEL_ALIAS.findall(script.before(call.start()))}
        query = _MODEL_ALIAS.sub("", query)
        yield _score(script, call.start(), _short(aliases.get(call[1].lower()) or call[1]), query, "snowflake")
    for call in _ENDPOINT_CALL.finditer(script.sql):
        if script.mask[call.start()] == script.sql[call.start()]:  # and so is in no string
            name = None if OPEN in call[1] else call[1]
            yield _score(script, call.start(), name, _around(script, call.start()), "databricks")


def _calls(function: str, fit: ModelUse, scripts: Sequence[ModelScript]) -> Iterator[ModelUse]:
    for script in scripts:
        for call in _pattern(rf"\b{function}\s*\(").finditer(script.mask):
            if not _CREATE.search(script.before(call.start())):
                yield _score(script, call.start(), fit.name, _around(script, call.start()), fit.dialect)


def _score(script: ModelScript, position: int, name: str | None, query: str, dialect: str) -> ModelUse:
    write = _WRITE.search(script.before(position))
    output = script.node or (table_name(write[1]) if write else None)
    return ModelUse("serving", name, script.site(position), query, dialect, output=output)


def _given(script: ModelScript, given: re.Match[str]) -> str:
    """The query for a table's name, which is the first group, or else the one in the bracket that the match opens."""
    return f"select * from {given[1]}" if given[1] else script.rest(given.end())


def _around(script: ModelScript, position: int) -> str:
    statement = script.statement(position)
    start = _pattern(r"\b(?:select|with)\b").search(masked(statement))
    return statement[start.start() :] if start else ""


def _input_data(arguments: str) -> str:
    given = _INPUT_DATA.search(arguments)
    if not given:
        return ""
    if table := given["named"] or given["table"]:
        return f"select * from {table}"
    if given["quoted"]:
        return given["quoted"].replace("''", "'")
    return arguments[given.end() : closing(masked(arguments), given.end())]


def _short(written: str) -> str | None:
    """The dataset is left out, as one statement spells it and the next takes it from a variable."""
    return (table_name(written) or "").rpartition(".")[2] or None


def _owner(use: ModelUse, fits: Sequence[ModelUse]) -> str:
    if use.name:
        return next((fit.name for fit in fits if fit.name and fit.name.lower() == use.name.lower()), use.name)
    nearby = {fit.name for fit in fits if fit.site.path == use.site.path}
    return (len(nearby) == 1 and nearby.pop()) or name_from_path(use.site.path)


def _model(name: str, uses: Sequence[ModelUse]) -> CodeModel:
    first, options = uses[0], " ".join(use.options for use in uses)
    traced = [reads_of(use.query, use.role, use.site, use.dialect) for use in uses]
    # The query of a dbt model is compared, or is a gap, as a part of its project.
    uncompared = [use for use in uses if not (use.node or is_comparable(use.query, use.dialect))]
    trained, served = ([use.query for use in uncompared if use.role == role] for role in ("training", "serving"))
    label = _LABEL.search(options)
    model = CodeModel(
        name,
        first.site,
        fits=first.role == "training",
        files=tuple(sorted({use.site.path for use in uses})),
        node=first.node,
        reads=tuple(read for reads, _ in traced for read in reads),
        label=(label[1] or label[2]).lower() if label else None,
        outputs={use.output: use.site for use in reversed(uses) if use.output},
        unnamed=tuple(site for _, sites in traced for site in sites),
        digest=text_digest(options.lower(), *trained),
        scoring_digest=text_digest(*served) if served else "",
    )
    registered = _REGISTERED.search(options)
    return replace(model, name=registered[1], registered=True) if registered and OPEN not in registered[1] else model
