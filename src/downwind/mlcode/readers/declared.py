"""Jobs that read tables and show no fit, as when that is inside a package which is not in the repository."""

import re
from collections.abc import Collection, Sequence

from downwind.mlcode.candidates import PYTHON, SQL, Candidates, R
from downwind.mlcode.dbt import DbtProjects
from downwind.mlcode.literals import Literal, bare_code, literals, without_comments
from downwind.mlcode.queries import is_comparable, reads_of
from downwind.mlcode.readers.python import reads_from
from downwind.mlcode.records import Code, CodeModel, Unread
from downwind.python.events import Origin
from downwind.python.events import Read as TracedRead
from downwind.python.source.codebase import Codebase
from downwind.python.source.writes import is_writing_text, spells_a_write
from downwind.python.syntax import fingerprint, is_printing, words
from downwind.python.tracing import Tracer
from downwind.repository.files import is_within
from downwind.repository.sites import Site
from downwind.sql.text import NAME, is_query, plain, query_of, text_digest, uncommented
from downwind.support.words import words_in

# For `git grep` too.
_READS = (
    r"(read_sql[a-z_]*|read_gbq|read_database[a-z_]*|(spark|session|read|duckdb)\.(table|sql)|get_pandas_df"
    r"|fetch_pandas_all|\.to_dataframe|\.fetch_?df|dbGetQuery|dbReadTable)\("
)
_LEARNING = words("""
    automl classifier classify cluster embed estimator fit forecast forecaster infer inference learn ml model predict
    predictions predictor regressor score scorer train trainer
""")


def read_declared(name: str, job: str, picked: Candidates) -> Code:
    """The model whose `code` is this file or folder. It is trained on all that the job reads and does not write."""
    paths = [path for path in picked.paths if is_within(path, job) and path.endswith((*PYTHON, *R, *SQL))]
    if not paths:
        hint = f"Correct `code` under [models.{name}]."
        return Code(unread=(Unread(job, "is no file or folder of Python, R or SQL", hint=hint),))
    scripts = [path for path in paths if path.endswith(PYTHON)]
    codebase = Codebase(picked.files, picked.paths)
    tracer = Tracer(codebase)
    unread = tuple(Unread(file.path, file.reason, hint=file.hint) for file in tracer.follow(scripts))
    runs = [run for script in scripts for run in tracer.runs[script]]
    handing_over = {helper for run in runs for helper in run.helpers}
    sources = _sources(tracer, [*scripts, *sorted(handing_over.difference(scripts))])
    reads = reads_from("training", map(Origin, sources))
    unnamed = [source.site for source in sources if not source.tables]
    opened = {path for run in runs for path in run.opened}
    for path in (each for each in paths if each not in scripts and each not in opened):
        for query in (each for each in literals(path, picked.files.legible(path)) if is_query(each.text)):
            found, left_open = reads_of(plain(query.text), "training", Site(path, query.line))
            reads += found
            unnamed += left_open
    files = sorted({*paths, *opened, *handing_over, *(path for run in runs for path in run.included)})
    model = CodeModel(
        name,
        next((read.site for read in reads if read.site.path in paths), Site(paths[0], 1)),
        registered=True,
        files=tuple(files),
        reads=tuple(reads),
        unnamed=tuple(unnamed),
        digest=text_digest(*(_logic(path, codebase) for path in files)),
        scripts=tuple(paths),
    )
    return Code((model,), unread)


def table_readers(picked: Candidates, taken: Collection[str]) -> dict[Site, list[str]]:
    """The scripts that read a database, by their first read, with the tables that they spell out.

    Those `taken` are left out, and so are dbt's models and the jobs that only build tables. This goes by their text,
    as there may be hundreds.
    """
    dbt = DbtProjects(picked.files, picked.paths)
    paths = [path for path in picked.files.matching((*PYTHON, *R), _READS) if path not in taken]
    paths = [path for path in paths if picked.allowed(path) and picked.wanted(path) and not dbt.owns(path)]
    picked.files.preload(paths)
    found = {}
    for path in paths:
        text = picked.files.legible(path)
        code = without_comments(path, text)
        if (call := re.search(_READS, code)) and not _only_builds_tables(path, text):
            tables = {table for each in literals(path, text) for table in _tables_in(each)}
            found[Site(path, code.count("\n", 0, call.start()) + 1)] = sorted(tables)
    return found


def _only_builds_tables(path: str, text: str) -> bool:
    bare = bare_code(path, text)
    writes = spells_a_write(bare) or any(is_writing_text(each.text) for each in literals(path, text))
    return writes and _LEARNING.isdisjoint(words_in(bare))


def _tables_in(literal: Literal) -> list[str]:
    if is_query(literal.text):
        return list(query_of(plain(literal.text)).tables)
    is_name = literal.key.endswith("table_table") and re.fullmatch(NAME, literal.text)  # given to `spark.table`
    return [literal.text] if is_name else []


def _sources(tracer: Tracer, scripts: Sequence[str]) -> list[TracedRead]:
    events = [run.events for script in scripts for run in tracer.runs.get(script, ())]
    written = {write.table for each in events for write in each.writes if write.table}
    reads = (read for each in events for read in each.reads if not read.is_file)
    return [read for read in reads if not (read.tables and written.issuperset(read.tables))]


def _logic(path: str, codebase: Codebase) -> str:
    """With no fit to follow the code to, all of it counts but comments, layout and SQL that is compared as a read."""
    if path.endswith(SQL):
        text = codebase.files.legible(path)
        return "" if is_comparable(plain(text)) else uncommented(text)
    if path.endswith(PYTHON):
        return " ".join(fingerprint(node).text for node in codebase.parsed(path).statements if not is_printing(node))
    return " ".join(without_comments(path, codebase.files.legible(path)).split())
