"""Models in R. Variables are followed from statement to statement within one file, and columns are not narrowed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from downwind.mlcode.candidates import R_FITS
from downwind.mlcode.literals import R_TOKEN, without_comments
from downwind.mlcode.naming import name_from_path
from downwind.mlcode.queries import reads_of
from downwind.mlcode.records import Code, CodeModel, Read, Role, Unread
from downwind.repository.files import Files
from downwind.repository.sites import Site
from downwind.sql.text import OPEN, blank, closing, is_query, plain, table_name, text_digest

_FIT = re.compile(rf"(?<![\w.])(?:{R_FITS}) *\(")
_PREDICT = re.compile(r"(?<![\w.])(?:predict|augment|forecast|h2o\.predict) *\(")
_READ = re.compile(
    r"(?<![\w.])(?:(dbReadTable|tbl|sqlFetch|bq_table_download|spark_read_table)"
    r"|dbGetQuery|dbSendQuery|sqlQuery|bq_project_query|bq_dataset_query|sdf_sql) *\("
)
_WRITE = re.compile(r"(?<![\w.])(?:dbWriteTable|dbAppendTable|copy_to|bq_table_upload) *\(")
R_CALLS = "|".join(call.pattern for call in (_FIT, _PREDICT, _READ, _WRITE))
_ASSIGNED = re.compile(r"\s*([\w.]+)(?:[$\[][^\n=<]*)?\s*(?:<<?-|=(?!=)|%<>%)")
_NESTED_ASSIGNED = re.compile(r"(?<![\w.$])([\w.]+)\s*<<?-")
_VARIABLE = re.compile(r"(?<![\w.$])[A-Za-z.][\w.]*+(?!\s*=[^=])")
_CONTINUED = ("%", "|>", "+", "-", "*", "/", ",", "=", "~", "&", "|")
_LABEL = re.compile(r"(?<![\w.])([A-Za-z][\w.]*)\s*~")
_COMPARISON = re.compile(r"(?<![<|%-])(?:<(?!<?-)|(?<!->)>)(?!%)|\b(?:cut|between|findInterval) *\(")
_BACKTICKED = re.compile(r"`[^`\n]*`")
_PASTE = re.compile(r"\bpaste0?\(")


@dataclass(eq=False)
class RStatement:
    """`mask` is the `code` with nothing inside its strings."""

    code: str
    mask: str
    start: Site
    is_closed: bool = True

    def site(self, position: int) -> Site:
        return Site(self.start.path, self.start.line + self.code.count("\n", 0, position))

    def arguments(self, call: re.Match[str]) -> str:
        return self.code[call.end() : closing(self.mask.replace(";", " "), call.end())]

    @cached_property
    def assigns(self) -> set[str]:
        first = _ASSIGNED.match(self.mask)
        return {first[1]} if first else set(_NESTED_ASSIGNED.findall(self.mask))

    @cached_property
    def uses(self) -> set[str]:
        first = _ASSIGNED.match(self.mask)
        is_whole = first and not re.search(r"[$\[%]", first[0])
        return set(_VARIABLE.findall(self.mask, first.end() if first and is_whole else 0))


def read_r(files: Files, paths: Sequence[str]) -> Code:
    """A file is one model, since its several fits are mostly folds, baselines and refits."""
    models, unread = [], []
    for path in paths:
        statements = list(_statements(path, files.legible(path)))
        if model := _model(path, statements):
            models.append(model)
        if statements and not statements[-1].is_closed and (model or _FIT.search(statements[-1].code)):
            unread.append(Unread(path, "has a bracket or a quote that is never closed"))
    return Code(tuple(models), tuple(unread))


def _statements(path: str, text: str) -> Iterator[RStatement]:
    code = without_comments(path, text)
    mask = R_TOKEN.sub(_emptied, code)
    mask = _BACKTICKED.sub(lambda name: re.sub(r"\W", "_", name[0]), mask)
    start = end = depth = quotes = 0
    first, last = 1, ""
    for number, line in enumerate(mask.split("\n"), 1):
        end += len(line) + 1
        depth += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
        quotes, last = quotes + line.count('"'), line.rstrip() or last
        if depth <= 0 and quotes % 2 == 0 and not last.endswith(_CONTINUED):
            if mask[start:end].strip():
                yield RStatement(code[start:end], mask[start:end], Site(path, first))
            start, first, depth = end, number + 1, 0
    if mask[start:].strip():
        yield RStatement(code[start:], mask[start:], Site(path, first), is_closed=False)


def _emptied(string: re.Match[str]) -> str:
    text = string[0]
    return f'"{blank(text[1:-1])}"' if text[1:].endswith(text[0]) else f'"{blank(text[1:])}'


def _feeding(statements: Sequence[RStatement], ends: Sequence[RStatement]) -> list[RStatement]:
    """These statements, and those whose values reach them."""
    wanted: set[str] = set()
    found, last = [], set(ends)
    for statement in reversed(statements):
        if statement in last or statement.assigns & wanted:
            if _ASSIGNED.match(statement.mask):
                wanted -= statement.assigns
            wanted |= statement.uses
            found.append(statement)
    return found[::-1]


def _model(path: str, statements: Sequence[RStatement]) -> CodeModel | None:
    fits = [statement for statement in statements if _FIT.search(statement.mask)]
    fit = _FIT.search(fits[-1].mask) if fits else None
    if not fit:
        return None
    training = _feeding(statements, fits)
    scores = [statement for statement in statements if _PREDICT.search(statement.mask)]
    trained = set(training)
    serving = [statement for statement in _feeding(statements, scores) if statement not in trained]
    traced = [*_reads(training, "training", statements), *_reads(serving, "serving", statements)]
    writes = list(_writes(statements, scores))
    scoring = _feeding(statements, [*scores, *_thresholds(statements, scores), *(each for _, _, each in writes)])
    label = _LABEL.search(fits[-1].mask)
    return CodeModel(
        name_from_path(path),
        fits[-1].site(fit.start()),
        files=(path,),
        reads=tuple(read for reads, _ in traced for read in reads),
        label=label[1].lower() if label else None,
        outputs={table: site for table, site, _ in writes},
        unnamed=tuple(site for _, sites in traced for site in sites),
        digest=_digest(training),
        scoring_digest=_digest([statement for statement in scoring if statement not in trained]),
    )


def _thresholds(statements: Sequence[RStatement], scores: Sequence[RStatement]) -> Iterator[RStatement]:
    """The statements that compare predictions, or what is made of them, with something."""
    predicted, scoring = set[str](), set(scores)
    for statement in statements:
        if statement in scoring or statement.uses & predicted:
            predicted |= statement.assigns
            if _COMPARISON.search(statement.mask):
                yield statement


def _digest(statements: Sequence[RStatement]) -> str:
    return text_digest(*(R_TOKEN.sub(_unless_sql, statement.code) for statement in statements))


def _unless_sql(string: re.Match[str]) -> str:
    return "" if is_query(string[0]) else string[0]


def _reads(
    feeding: Sequence[RStatement], role: Role, statements: Sequence[RStatement]
) -> Iterator[tuple[list[Read], list[Site]]]:
    for statement in feeding:
        for call in _READ.finditer(statement.mask):
            site, arguments = statement.site(call.start()), statement.arguments(call)
            if not is_query(arguments):  # it may be in a variable
                names = set(_VARIABLE.findall(R_TOKEN.sub("", arguments)))
                earlier = (other.code for other in statements if other.start < site and other.assigns & names)
                arguments = next((code for code in reversed(list(earlier)) if is_query(code)), arguments)
            if is_query(arguments):
                yield reads_of(plain(_pasted(arguments)), role, site)
            elif call[1] and (table := _table(arguments)):
                yield [Read(role, site, table=table)], []
            elif not _READ.search(arguments):
                yield [], [site]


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
        if call and table and not set(scores).isdisjoint(_feeding(statements, [statement])):
            yield table, statement.site(call.start()), statement
