"""Whether following a job saw all that it writes, and all that an edited file does to that."""

import ast
import json
from collections.abc import Collection, Iterator
from itertools import chain

from downwind.jobs.frameworks import framework_of
from downwind.project.readers.jobs.runs import Runs
from downwind.repository.files import suffix
from downwind.repository.sites import Site

_LANGUAGES = {"scala": "Scala", "java": "Java", "kt": "Kotlin", "sh": "a shell script", "bash": "a shell script"}
_LANGUAGES |= dict.fromkeys(("r", "rmd", "qmd"), "R")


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
    if jobs.starts_jobs(job):
        yield "It starts a script that writes, and downwind does not follow the arguments that it gives."
    for site in runs.outputs(job).unfollowed:
        yield f"The write at {site} was not followed."
    for path, name in chain(_without_effect(job, runs), _never_called(job, runs, peers)):
        yield f"A write in {f'{name}() of {path}' if name else path} was not followed."
    for path in edited:
        if runs.files.has(path) and not runs.can_follow(path) and path not in trace.files:
            yield f"downwind did not see what it does with {path}."


def hint_for(job: str, reads: Collection[str]) -> str:
    listed = json.dumps(sorted(reads) or ["TABLE"])
    entry = f'[jobs.{json.dumps(job)}] with reads = {listed} and writes = ["TABLE"]'
    return f"Name its tables in downwind.toml: {entry}. If it affects no data, list it in `exclude` under [review]."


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
    sites = {*(each.site for each in events.writes), *(each.site for each in events.sql_runs), *events.unfollowed}
    for path in filter(runs.can_follow, sorted(trace.files)):
        blocks = [b for b in links.source(path).blocks if b.stores and (b.name in trace.called or not b.is_function)]
        if blocks:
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
