"""The names in a job that could be those of tables that it reads."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from downwind.mlcode.candidates import PYTHON, R
from downwind.mlcode.literals import Literal, without_comments
from downwind.mlcode.untraced.jobs import Part
from downwind.repository.sites import Site
from downwind.sql.text import HOLE, NAME, OPEN, is_query, plain, sources, table_name
from downwind.support.dotted_names import tail
from downwind.support.regexes import regex

_COMMON = frozenset(
    """config configs data dataset datasets default df eval evaluation feature features input inputs label labels log
    logs main metadata metric metrics model models name none null output outputs parameters params prediction
    predictions public query result results sample score scores source table tables target temp test tmp train training
    true false val validation values view test_data train_data training_data input_data model_name table_name""".split()  # noqa: SIM905
)
_TABLE_KEY = regex(
    r"(?:^|_)(?:table|tables|tablename|tableid|tbl|view|relation|from_obj|ref)(?:_(?:name|id|path|ref)s?)?$"
)
_OTHER_KEY = regex(
    r"dest|output|sink|write|save|to_(?:sql|gbq|table)|insert|col(?:umn)?s?$|features?$|predictors?|task_?id|dag_?(?:id|name)"
    r"|pivot|create|drop|delete|upload|descr|^doc|help|^print$|^(?:info|debug|warn(?:ing)?|error|exception|message)$|passw|secret|token|_key$"
)
_WHOLE = regex(rf"(?:bq://)?({NAME})")
_OPTION = regex(rf"""--[\w-]*(?:table|view)(?:[_-]name)?[= ]+["']?({NAME})""")
_FRAGMENT = regex(r"\b(?:FROM|JOIN)\s|^\s*(?:from|(?:(?:left|inner|right|full) )?join)\s|\sjoin\s.*\s(?:on|using)\b")
_TABLE_ARGUMENT = regex(rf",\s*table\s+({NAME})", re.IGNORECASE)
_FILE = regex(r"\.(?:csv|tsv|parquet|json|ya?ml|sql|py|r|txt|pkl|joblib|png|html|md|log|com|org|io|net|zip|gz)$")
_DATABASE_READ = regex(
    r"\b(?:read_sql(?:_query|_table)?|read_gbq|read_database(?:_uri)?|(?:spark|session)\.(?:read\.)?(?:table|sql)"
    r"|get_pandas_df|fetch_pandas_all|query_and_wait|dbGetQuery|dbReadTable|bq_table_download)\(|\)\.to_dataframe\("
)
_TABLE_WRITE = regex(
    r"\b(?:to_sql|to_gbq|saveAsTable|save_as_table|insertInto|write_database|write_pandas|load_table_from_dataframe"
    r"|dbWriteTable|dbAppendTable)\(((?:[^()]|\([^()]*\))*)|\b(?:insert|merge)\s+into\s+(\S+)",
    re.IGNORECASE,
)
_RESULT_KEY = regex(r"(?:output|dest|sink).*(?:predict|score|forecast)|(?:prediction|score|result)s?_(?:output_)?table")
_MOST_VALUES = 4

# How sure a place is to hold a table, the surest first.
_IN_SQL, _UNDER_KEY, _ANYWHERE = range(3)


def mentions_in(job: Sequence[Part]) -> dict[str, Site]:
    """Each at its surest place, and among those the one nearest to the model."""
    best: dict[str, tuple[int, Site]] = {}
    for name, rank, site in _all_names(job):
        if name not in best or rank < best[name][0]:
            best[name] = rank, site
    written = {tail(name) for name in _written(job)}
    # A table that the model's own file selects from may be one that it has filled for itself.
    read = {name for name, (rank, site) in best.items() if rank == _IN_SQL and site.path == job[0].path}
    return {name: site for name, (_, site) in sorted(best.items()) if name in read or tail(name) not in written}


def _written(job: Sequence[Part]) -> Iterator[str]:
    """What the model's own file writes to, by name or through a variable, and what a setting calls its results."""
    code = without_comments(job[0].path, job[0].text) if job else ""
    given = " ".join(" ".join(call) for call in _TABLE_WRITE.findall(code)).lower()
    words = set(re.findall(r"\b\w+\b(?!\s*=)", given))
    for literal in (literal for part in job for literal in part.literals):
        name = table_name(whole[1]) if (whole := _WHOLE.fullmatch(plain(literal.text[:300]))) else None
        if name and (tail(name) in words or literal.key in words or _RESULT_KEY.search(literal.key)):
            yield name


def unnamed_read(job: Sequence[Part]) -> Site | None:
    """The first place where the job plainly reads from a database, if nothing in it is plainly a table's name."""
    if any(rank != _ANYWHERE for _, rank, _ in _all_names(job)):
        return None
    for part in job:
        if part.path.endswith((*PYTHON, *R)) and _DATABASE_READ.search(part.text):
            code = without_comments(part.path, part.text)
            if call := _DATABASE_READ.search(code):
                return Site(part.path, code.count("\n", 0, call.start()) + 1)
    return None


def _all_names(job: Sequence[Part]) -> Iterator[tuple[str, int, Site]]:
    values: dict[str, list[str]] = {}
    for literal in (literal for part in job for literal in part.literals):
        if literal.key and re.fullmatch(r"[\w.-]+", literal.text):
            values.setdefault(literal.key, []).append(literal.text)
    for part in job:
        for filled in (filled for literal in part.literals for filled in _filled(literal, values)):
            yield from ((name, rank, Site(part.path, line)) for name, rank, line in _names(filled))


def _filled(literal: Literal, values: Mapping[str, Sequence[str]]) -> Iterator[Literal]:
    """The text, then with what the job gives elsewhere for a hole that ends a table's name, as in `events_{kind}`."""
    yield literal
    if "{" not in literal.text:
        return
    for hole in dict.fromkeys(found[0] for found in HOLE.finditer(literal.text)):
        variable = (re.findall(r"\w+", hole) or [""])[-1].lower()
        last_part = re.compile(re.escape(hole) + r"""(?![\w`"]*\.)""") if variable in values else None
        for value in list(dict.fromkeys(values.get(variable, ())))[:_MOST_VALUES]:
            if last_part:
                yield literal._replace(text=last_part.sub(value, literal.text))


@lru_cache(maxsize=2**14)
def _names(literal: Literal) -> tuple[tuple[str, int, int], ...]:
    """Each with its rank and its line."""
    if _OTHER_KEY.search(literal.key) and not is_query(literal.text):
        return ()
    is_table = bool(_TABLE_KEY.search(literal.key))
    text = plain(literal.text) if "--" not in literal.text or is_query(literal.text) else HOLE.sub(OPEN, literal.text)
    if whole := _WHOLE.fullmatch(text.strip().replace(":", ".", not text.startswith("bq:"))):
        found = [(whole, _UNDER_KEY if is_table else _ANYWHERE)]
    elif is_query(text) or literal.key == "sql" or _FRAGMENT.search(text):
        found = [(source, _IN_SQL) for source in (*sources(text), *_TABLE_ARGUMENT.finditer(text))]
    else:
        found = [(option, _UNDER_KEY) for option in _OPTION.finditer(text) if not _OTHER_KEY.search(option[0])]
    names = ((table_name(match[1]), rank, literal.line + text.count("\n", 0, match.start(1))) for match, rank in found)
    return tuple((name, rank, line) for name, rank, line in names if name and _could_be_table(name, rank))


def _could_be_table(name: str, rank: int) -> bool:
    last = name.rpartition(".")[2]
    if name in _COMMON or _FILE.search(name) or not re.fullmatch(r"[a-z_][\w$]+", last):
        return False
    return rank != _ANYWHERE or "_" in name.strip("_") or ("." in name and last not in _COMMON)
