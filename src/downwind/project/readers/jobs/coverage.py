"""Whether following a job saw all that it writes, and whether an edit could pass through what it did not see."""

import ast
import json
from collections.abc import Collection, Iterator
from itertools import chain
from posixpath import basename, dirname

from downwind.jobs.dbt_variables import variables_in
from downwind.jobs.frameworks import framework_of
from downwind.jobs.handoffs import Handoffs
from downwind.jobs.launchers import only_adds_steps
from downwind.jobs.settings import DECLARATIVE, what_it_gives
from downwind.jobs.words import split, words_in
from downwind.project.parts import Scope, Unfollowed
from downwind.project.readers.jobs.outputs import tables_read
from downwind.project.readers.jobs.runs import Runs
from downwind.python.source.triggers import PYTHON
from downwind.repository.checkout import Checkout
from downwind.repository.files import stem, suffix
from downwind.repository.sites import Site

_LANGUAGES = {"scala": "Scala", "java": "Java", "kt": "Kotlin", "sh": "a shell script", "bash": "a shell script"}
_LANGUAGES |= dict.fromkeys(("r", "rmd", "qmd"), "R")
_DATA = ("csv", "tsv", "parquet", "feather", "xlsx", "npy", "pkl", "pickle", "joblib", "onnx", "pt", "h5", "bst")
# These open files of settings out of our sight.
_LOADERS = ("anyconfig", "confuse", "dynaconf", "hiyapyco", "hydra", "kedro", "pydantic_settings", "pyhocon")
_EXCLUDE = "If it affects no data, list it in `exclude` under [review]."


class Coverage:
    """What an edit can get to, in either revision. The files that `scope` calls claimed are SQL, dbt's and the like."""

    def __init__(self, base: Runs, head: Runs, scope: Scope) -> None:
        self._sides, self._scope = (base, head), scope
        self._handoffs = {side: Handoffs(side.jobs) for side in self._sides}

    def may_reach(self, path: str, job: str) -> bool:
        """Whether the edit to a file that a job uses can get to one of its writes."""
        base, head = self._sides
        if path == job and job.endswith(DECLARATIVE) and not framework_of(job, head.files):
            if self._only_starts_new_code(job) and not head.jobs.links.imported(job):
                return False
            return what_it_gives(base.files.legible(job)) != what_it_gives(head.files.legible(job))
        if path == job and job.endswith(".sh"):
            return self._may_alter_a_write(job)
        if not (path.endswith(PYTHON) and job.endswith(PYTHON)) or job in base.declared:
            return True
        return base.slice(job).differs(head.slice(job), path)

    def _may_alter_a_write(self, script: str) -> bool:
        """Whether the edit to a shell script may. A new script counts only if an edited file starts it."""
        base, head = self._sides
        if any(block.writes for block in head.jobs.links.source(script).blocks):
            return True
        if base.files.has(script):
            return not only_adds_steps(script, base.files, head.jobs)
        edited = (
            path for path in self._scope.checkout.changed if base.files.has(path) and suffix(path) not in ("md", "rst")
        )
        is_started = any(basename(script) in head.files.legible(path) for path in edited)
        return is_started and not self._only_starts_new_code(script)

    def _only_starts_new_code(self, job: str) -> bool:
        """Whether it is new, as are all the jobs that it starts, so that no earlier job gets other arguments."""
        base, head = self._sides
        return not any(map(base.files.has, [job, *filter(head.jobs.is_job, head.jobs.links.started(job))]))

    def arguments_given(self, job: str) -> Iterator[str]:
        sides = (side for side in self._sides if side.files.has(job) and side.can_follow(job))
        if any(side.jobs.starts_jobs(job) for side in sides) and not self._only_starts_new_code(job):
            yield "It starts a script that writes, and downwind does not follow the arguments that it gives."

    def unseen_edits(self, job: str, paths: Collection[str]) -> Iterator[str]:
        """A module is followed only once something of it is named, and so not one that is found at run time."""
        for side in (side for side in self._sides if job.endswith(PYTHON)):
            for path in (each for each in paths if each not in side.trace(job).files):
                if side.slice(job).may_call_unnamed(path):
                    yield f"downwind did not see what it does with {path}."
        base, head = self._sides
        for path in (each for each in paths if job.endswith(PYTHON) and each.endswith(PYTHON)):
            if base.slice(job).differs_in_lookups(head.slice(job), path, base.trace(job).called):
                yield f"It picks a function by name as it runs, which may use the code that changed in {path}."

    def unfollowed(self, job: str, doubt: str, paths: Collection[str]) -> Unfollowed:
        why = Unfollowed(job, doubt, _hint_for(job, tables_read(self._sides[1].outputs(job))), tuple(paths))
        readers, hides_a_name = set[str](), False
        for side in (side for side in self._sides if side.files.has(job)):
            if not self._only_saves_files(job, side):
                return why
            for reader, name in self._readers(job, side):
                if self._builds_tables(reader, side):
                    return why._replace(reason=f"{doubt} {reader} may read one of its files, {name}.")
                readers.add(reader)
            hides_a_name |= self._handoffs[side].hides_a_name(side.slice(job))
        return why._replace(readers=tuple(sorted(readers)), hides_a_name=hides_a_name)

    def _only_saves_files(self, job: str, side: Runs) -> bool:
        code = side.slice(job)
        if framework_of(job, side.files) or not code.only_saves_files:
            return False
        return not (self._scope.earlier.claimed and self._handoffs[side].may_fill_a_lake(code))

    def _readers(self, job: str, side: Runs) -> Iterator[tuple[str, str]]:
        """Of its files, and of the files that those save in turn."""
        savers = [job]
        for saver in savers:
            for reader, name in self._handoffs[side].readers(side.slice(saver)).items():
                yield reader, name
                savers += [
                    job for job in side.decided_by(reader) if job not in savers and not side.jobs.starts_jobs(job)
                ]

    def _builds_tables(self, path: str, side: Runs) -> bool:
        return self._scope.is_claimed(path) or not all(self._only_saves_files(j, side) for j in side.decided_by(path))


def dbt_runs(checkout: Checkout, runs: Runs) -> Iterator[Unfollowed]:
    """The changed scripts that now give dbt other variables."""
    for path in sorted(each for each in checkout.changed if each.endswith(".py") and runs.jobs.may_decide(each)):
        before, after = (variables_in(side.legible(path)) for side in (checkout.base, checkout.head))
        if before != after and checkout.base.has(path) and runs.is_ours(path):
            reason = "It gives dbt other variables, and downwind does not follow those."
            yield Unfollowed(path, reason, f"Review by hand the models that use them. {_EXCLUDE}", (path,))


def doubts_about(job: str, runs: Runs, edited: Collection[str], peers: Collection[str]) -> Iterator[str]:
    """Sentences. `edited` are the changed files that may decide it, and `peers` all the jobs of changed files."""
    jobs = runs.jobs
    if not runs.files.has(job):
        return
    if not runs.can_follow(job):
        if kind := framework_of(job, runs.files) or _LANGUAGES.get(suffix(job)):
            yield f"downwind does not read what {kind} writes."
        else:
            yield "It gives arguments to code that writes, and downwind does not follow those."
        return
    trace = runs.trace(job)
    if trace.failure:
        yield f"{trace.failure}."
    for site in runs.outputs(job).unfollowed:
        yield f"The write at {site} was not followed."
    for path, name in chain(_without_effect(job, runs), _never_called(job, runs, peers)):
        if path != job and job not in edited and name in jobs.assets(path):
            continue  # it is only listed here, and is followed where it is defined
        yield f"A write in {f'{name}() of {path}' if name else path} was not followed."
    for path in edited:
        fills_named_tables = is_data(path) and not runs.outputs(job).unnamed
        is_seen = runs.can_follow(path) or path in trace.files or fills_named_tables or _is_passed_over(path, job, runs)
        if runs.files.has(path) and not is_seen:
            yield f"downwind did not see what it does with {path}."


def is_data(path: str) -> bool:
    """Rows, or a saved model. An edit to it may change any table of a job, but hides none."""
    return suffix(path) in _DATA


def _is_passed_over(path: str, job: str, runs: Runs) -> bool:
    """Code such as `load(f"conf/{name}.yml")` fits each file there. This job took another, and never names this."""
    trace, code = runs.trace(job), runs.slice(job)
    taken = [each for each in trace.files if (dirname(each), suffix(each)) == (dirname(path), suffix(path))]
    # Papermill may give a Jupyter notebook another value for any of its variables.
    if not taken or trace.picks_files or job.endswith(".ipynb") or code.spells(stem(path)):
        return False
    imports = (each.module for file in code.paths for each in runs.jobs.links.source(file).imports)
    if any(module.partition(".")[0] in _LOADERS for module in imports):
        return False
    settings = (each for each in trace.files if not runs.can_follow(each) and suffix(each) == suffix(path))
    is_included = any(words_in(runs.files.legible(each)).issuperset(split(stem(path))) for each in settings)
    return not is_included


def _hint_for(job: str, reads: Collection[str]) -> str:
    listed = json.dumps(sorted(reads) or ["TABLE"])
    entry = f'[jobs.{json.dumps(job)}] with reads = {listed} and writes = ["TABLE"]'
    return f"Name its tables in downwind.toml: {entry}. {_EXCLUDE}"


def _never_called(job: str, runs: Runs, peers: Collection[str]) -> Iterator[tuple[str, str]]:
    """Functions that write: its own, which another job may be the one to call, and those that it takes from others."""
    jobs, called = runs.jobs, runs.trace(job).called
    blocks = jobs.links.source(job).blocks
    for name in sorted(jobs.writing_functions(job) - called):
        if not any(name in runs.trace(peer).called for peer in peers if jobs.links.source(peer).mentions({name})):
            yield job, name
    used = {name for block in blocks if block.name in called or not block.is_function for name in block.mentions}
    for module in sorted(jobs.links.imported(job)):
        yield from ((module, name) for name in sorted(jobs.writing_functions(module) & used - called))


def _without_effect(job: str, runs: Runs) -> Iterator[tuple[str, str]]:
    """Code that spells a write and was run, though no write came of it."""
    trace, links = runs.trace(job), runs.jobs.links
    events = trace.events
    sites = {*(each.site for each in events.writes), *(each.site for each in events.sql_runs)}
    sites.update(events.unfollowed, events.no_writes)
    for path in filter(runs.can_follow, sorted(trace.files)):
        writing = (block for block in links.source(path).blocks if block.stores or block.saves)
        if blocks := [block for block in writing if block.name in trace.called or not block.is_function]:
            statements = links.codebase.parsed(path).statements
            seen = {name for site in sites if site.path == path for name in _definitions_at(site, statements)}
            yield from ((path, name) for name in sorted({b.name if b.is_function else "" for b in blocks} - seen))


def _definitions_at(site: Site, statements: list[ast.stmt]) -> set[str]:
    """The functions and classes around a line, or else the empty name of the module's own code."""
    around = [each for each in statements if _first_line(each) <= site.line <= (each.end_lineno or each.lineno)]
    found = {
        node.name
        for statement in around
        for node in ast.walk(statement)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        and _first_line(node) <= site.line <= (node.end_lineno or node.lineno)
    }
    # All the statements of a notebook's cell may be on one line of its file.
    return found | {""} if len(around) > 1 or not found else found


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
