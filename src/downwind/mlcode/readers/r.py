"""Models in R. Data is followed through variables, and through files from script to script, but not by its columns."""

import posixpath
import re
from collections.abc import Container, Iterator, Mapping, Sequence

from downwind.mlcode.candidates import R_FITS
from downwind.mlcode.literals import R_TOKEN
from downwind.mlcode.naming import name_from_path
from downwind.mlcode.queries import is_comparable, reads_of
from downwind.mlcode.readers.r_scripts import VARIABLE, RScripts, RStatement, feeding, statements_of
from downwind.mlcode.readers.r_settings import settings_used
from downwind.mlcode.records import Code, CodeModel, Read, Role, Unread
from downwind.repository.files import Files
from downwind.repository.sites import Site
from downwind.sql.text import OPEN, blank, closing, is_query, plain, table_name, text_digest, uncommented

_FIT = re.compile(rf"(?<![\w.])(?:{R_FITS}) *\(")
_PREDICT = re.compile(r"(?<![\w.])(?:predict|augment|forecast|h2o\.predict) *\(")
_REGRESSION = re.compile(r"(?:g?lm|glm\.nb|g?lmer|coxph) *\(")
_SUMMARY = re.compile(r"(?<![\w.])(?:summary|tidy|glance|[Aa]nova|modelsummary|stargazer|tab_model|tbl_regression)\b")
_KEEPS = re.compile(
    r"(?i)(?:write|save|upload|log_model|export|vetiver|fitted|predict|dbExecute|put_object|dput)[\w.]* *\("
)
_READ = re.compile(
    r"(?<![\w.])(?:(dbReadTable|tbl|sqlFetch|bq_table_download|spark_read_table)"
    r"|dbGetQuery|dbSendQuery|sqlQuery|bq_project_query|bq_dataset_query|sdf_sql) *\("
)
_WRITE = re.compile(r"(?<![\w.])(?:dbWriteTable|dbAppendTable|copy_to|bq_table_upload) *\(")
R_CALLS = "|".join(call.pattern for call in (_FIT, _PREDICT, _READ, _WRITE))
_LABEL = re.compile(r"(?<![\w.])([A-Za-z][\w.]*)\s*~")
_COMPARISON = re.compile(r"(?<![<|%-])(?:<(?!<?-)|(?<!->)>)(?!%)|\b(?:cut|between|findInterval) *\(")
_MOST_HAND_OFFS = 4  # in a row. Each script is followed again for every route to it.
_MOST_SOURCED = 300
_PASTE = re.compile(r"\bpaste0?\(")


def read_r(files: Files, paths: Sequence[str]) -> Code:
    """A file is one model, since its several fits are mostly folds, baselines and refits."""
    scripts, models, unread = RScripts(files), [], []
    for path in paths:
        statements = scripts.statements(path)
        if model := _model(path, scripts, files):
            models.append(model)
        if statements and not statements[-1].is_closed and (model or _FIT.search(statements[-1].code)):
            unread.append(Unread(path, "has a bracket or a quote that is never closed"))
    return Code(tuple(models), tuple(unread))


def queries_in(path: str, text: str) -> Iterator[tuple[str, Site]]:
    """The plain SQL of each read from a database."""
    statements = list(statements_of(path, text))
    for statement in statements:
        for call in _READ.finditer(statement.mask):
            if is_query(arguments := _arguments(statement, call, statements)):
                yield plain(_pasted(arguments)), statement.site(call.start())


def _model(path: str, scripts: RScripts, files: Files) -> CodeModel | None:
    fits = _calling(_FIT, scripts.statements(path))
    fit = _FIT.search(fits[-1].mask) if fits else None
    if not fit or _is_a_reports_statistic(path, fits, scripts):
        return None
    statements = _run(path, scripts)
    training = feeding(statements, fits)
    serving, scoring, outputs = _scoring(path, statements, training, scripts)
    traced = [*_reads(training, "training", scripts), *_reads(serving, "serving", scripts)]
    label = _LABEL.search(fits[-1].mask)
    # With some of its files traced to their scripts, the others may still come from a table.
    made = {name for each in training for name in each.saves}
    fitted_with, scored_with = (settings_used(path, part, scripts, files) for part in (training, scoring))
    compared = _compared_strings(training, scripts) | _compared_strings(serving, scripts)
    code = (each.start.path for each in (*training, *scoring))
    return CodeModel(
        name_from_path(path),
        fits[-1].site(fit.start()),
        files=tuple(dict.fromkeys([path, *code, *fitted_with, *scored_with])),
        reads=tuple(read for reads, _ in traced for read in reads),
        label=label[1].lower() if label else None,
        outputs=outputs,
        unnamed=tuple(site for _, sites in traced for site in sites),
        digest=_digest(training, fitted_with, compared),
        is_partial=bool(made) and any(each.loads - made for each in training),
        scoring_digest=_digest(scoring, scored_with, compared) if scoring else "",
    )


def _is_a_reports_statistic(path: str, fits: Sequence[RStatement], scripts: RScripts) -> bool:
    """A document shows the summary of its regressions. Neither it nor one that includes it keeps or applies them."""
    calls = (call[0] for each in fits for call in _FIT.finditer(each.mask))
    if not (path.lower().endswith("md") and all(map(_REGRESSION.match, calls))):
        return False
    documents = (path, *scripts.around(path, posixpath.basename(path)))
    statements = [each for document in documents for each in scripts.statements(document)]
    if any("save.image" in each.mask for each in statements):
        return False
    derived = list(_made_of(statements, fits))
    is_used = any(_calling(call, derived) for call in (_PREDICT, _KEEPS, _WRITE))
    return bool(_calling(_SUMMARY, derived)) and not is_used


def _scoring(
    path: str, own: list[RStatement], training: Sequence[RStatement], scripts: RScripts
) -> tuple[list[RStatement], list[RStatement], dict[str, Site]]:
    """What feeds the predictions, the same with the thresholds on them, and the tables that hold them."""
    serving: list[RStatement] = []
    scoring: list[RStatement] = []
    outputs: dict[str, Site] = {}
    for run in (own, *(_run(other, scripts) for other in _scorers(path, scripts))):
        scores = _calling(_PREDICT, run)
        derived = list(_made_of(run, scores))
        # What the training script saves of its predictions is a test of the model.
        saved = [] if run is own else [each for each in derived if each.saves]
        kept = [*scores, *saved]
        for table, site, write in _writes(run, scores):
            outputs[table] = site
            kept.append(write)
        serving += feeding(run, kept)
        scoring += feeding(run, [*kept, *_calling(_COMPARISON, derived)])
    trained = set(training)
    return (
        [each for each in dict.fromkeys(serving) if each not in trained],
        [each for each in dict.fromkeys(scoring) if each not in trained],
        outputs,
    )


def _calling(call: re.Pattern[str], statements: Sequence[RStatement]) -> list[RStatement]:
    return [statement for statement in statements if call.search(statement.mask)]


def _run(path: str, scripts: RScripts, later: tuple[str, ...] = ()) -> list[RStatement]:
    """A script's statements, after those of others that make the files which it loads, and with those it sources."""
    handed: list[RStatement] = []
    others = (*later, path)
    own = list(_with_sourced(path, scripts, set(others)))
    wanted: dict[str, set[str]] = {}
    for name in sorted({name for statement in own for name in statement.loads}) if len(later) < _MOST_HAND_OFFS else ():
        if (writer := scripts.saving(name, path)) and writer not in others:
            wanted.setdefault(writer, set()).add(name)
    for writer, names in wanted.items():
        earlier = _run(writer, scripts, others)
        handed += feeding(earlier, [statement for statement in earlier if statement.saves & names])
    return list(dict.fromkeys([*handed, *own]))


def _with_sourced(path: str, scripts: RScripts, seen: set[str]) -> Iterator[RStatement]:
    for statement in scripts.statements(path):
        for sourced in scripts.sourced(statement):
            if sourced not in seen and len(seen) < _MOST_SOURCED and not _calling(_FIT, scripts.statements(sourced)):
                seen.add(sourced)
                yield from _with_sourced(sourced, scripts, seen)
        yield statement


def _scorers(path: str, scripts: RScripts) -> Iterator[str]:
    """The scripts that fit nothing, and predict after they load something that this one saves."""
    saved = sorted({name for statement in scripts.statements(path) for name in statement.saves})
    for other in dict.fromkeys(other for name in saved for other in scripts.around(path, name)):
        statements = scripts.statements(other)
        loaded = {name for each in feeding(statements, _calling(_PREDICT, statements)) for name in each.loads}
        if not _calling(_FIT, statements) and any(scripts.saving(name, other) == path for name in loaded):
            yield other


def _made_of(statements: Sequence[RStatement], scores: Sequence[RStatement]) -> Iterator[RStatement]:
    """These statements, and those that use their results at any remove."""
    predicted, scoring = set[str](), set(scores)
    for statement in statements:
        if statement in scoring or statement.uses & predicted:
            predicted |= statement.assigns
            yield statement


def _digest(statements: Sequence[RStatement], settings: Mapping[str, object], compared: Container[str]) -> str:
    """Without the strings that are `compared` as SQL. Of any other query, as one for `sqldf`, the words count."""

    def counted(string: re.Match[str]) -> str:
        if not is_query(string[0]):
            return string[0]
        return "" if string[0] in compared else uncommented(string[0][1:-1])

    code = (R_TOKEN.sub(counted, statement.code) for statement in statements)
    return text_digest(*code, *map(repr, settings.values()))


def _compared_strings(statements: Sequence[RStatement], scripts: RScripts) -> set[str]:
    queries = (arguments for _, _, arguments in _read_calls(statements, scripts) if is_query(arguments))
    return {string for each in queries if is_comparable(plain(_pasted(each))) for string in R_TOKEN.findall(each)}


def _reads(statements: Sequence[RStatement], role: Role, scripts: RScripts) -> Iterator[tuple[list[Read], list[Site]]]:
    for call, site, arguments in _read_calls(statements, scripts):
        if is_query(arguments):
            yield reads_of(plain(_pasted(arguments)), role, site)
        elif call[1] and (table := _table(arguments)):
            yield [Read(role, site, table=table)], []
        elif not _READ.search(arguments):
            yield [], [site]


def _read_calls(statements: Sequence[RStatement], scripts: RScripts) -> Iterator[tuple[re.Match[str], Site, str]]:
    """Each read from a database, with its site and its arguments."""
    for statement in statements:
        for call in _READ.finditer(statement.mask):
            site, arguments = statement.site(call.start()), _arguments(statement, call, statements)
            if not is_query(arguments):
                arguments = _arguments(statement, call, scripts.statements(site.path))
            yield call, site, arguments


def _arguments(statement: RStatement, call: re.Match[str], statements: Sequence[RStatement]) -> str:
    """The arguments of a call or, where one is a variable that holds a query, the statement that assigns it."""
    arguments = statement.arguments(call)
    if is_query(arguments):
        return arguments
    names = set(VARIABLE.findall(R_TOKEN.sub("", arguments)))
    earlier = (other.code for other in reversed(statements[: statements.index(statement)]) if other.assigns & names)
    return next(filter(is_query, earlier), arguments)


def _pasted(code: str) -> str:
    """The SQL in some code. What `paste` puts between its strings is open."""
    strings = list(R_TOKEN.finditer(code))
    paste = _PASTE.search(code)
    if not paste:
        return next((string[0][1:-1] for string in strings if is_query(string[0])), OPEN).replace("\\", "")
    inside = code[paste.end() : closing(R_TOKEN.sub(lambda string: blank(string[0]), code), paste.end())]
    between = [OPEN if gap.strip(", \n") else "" for gap in R_TOKEN.split(inside)]
    texts = [*(string[1:-1] for string in R_TOKEN.findall(inside)), ""]
    parts = [part for pair in zip(between, texts, strict=True) for part in pair if part]
    return ("" if "0" in paste[0] else " ").join(parts).replace("\\", "")


def _table(arguments: str) -> str | None:
    """As in `"users"`, `in_schema("mart", "users")` or `Id(schema = "mart", table = "users")`."""
    names = [string[1:-1] for string in R_TOKEN.findall(arguments)]
    qualified = re.search(r"\b(?:in_schema|in_catalog|Id|bq_table)\(([^()]*)\)", arguments)
    if qualified:
        names = [[*part.split('"'), OPEN][1] for part in qualified[1].replace("'", '"').split(",")]
    elif _PASTE.search(arguments):
        return None
    name = plain(".".join(names if qualified else names[:1]))
    return table_name(name) if re.fullmatch(r"[\w.-]+", name) else None


def _writes(statements: Sequence[RStatement], scores: Sequence[RStatement]) -> Iterator[tuple[str, Site, RStatement]]:
    """Where the predictions go to a table."""
    for statement in statements:
        call = _WRITE.search(statement.mask)
        table = _table(statement.arguments(call)) if call else None
        if call and table and not set(scores).isdisjoint(feeding(statements, [statement])):
            yield table, statement.site(call.start()), statement
