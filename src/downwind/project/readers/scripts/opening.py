"""Opens one or two revisions of the SQL scripts of a repository."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from downwind.errors import ProjectError
from downwind.project.dialects import dialect_of_tools
from downwind.project.nodes import FileRole, Revisions
from downwind.project.parts import Part, Reading, Scope
from downwind.project.readers.scripts.fixtures import Fixtures
from downwind.project.readers.scripts.paths import REF, is_run, script_paths
from downwind.report import Gap
from downwind.repository.files import Files
from downwind.sql.parse.guessing import guess_dialect, guess_note
from downwind.sql.parse.platforms import chosen_dialect, platform_of
from downwind.support.regexes import regex
from downwind.support.words import listing

if TYPE_CHECKING:
    from downwind.project.readers.scripts.revisions import Scripts

_LABEL = "sql-files"
_SAMPLES = regex(r"(?:^|/)(?:docs?|(?:integration_)?tests?|dbt_packages|target/(?:compiled|run))/")
# A subfolder with none of these was named by mistake, and its review would be clean whatever changed.
_CODE = regex(r"\.(?:py|ipynb|r|rmd|qmd|scala|java|kt|js|sh|\w*sql\w*(?:\.\w+)?)$", re.IGNORECASE)


def read(scope: Scope) -> Reading:
    """Those of the folder. Beside another kind of project, those of the whole repository that are not its own."""
    beside = next((part.revisions.base for part in scope.earlier.parts if part.is_reviewed), None)
    before, after = (scope.checkout.base, scope.checkout.head) if beside else (scope.before, scope.after)
    found = {files: _unclaimed(files, scope, is_beside=bool(beside)) for files in (before, after)}
    paths = {*found[before], *found[after]}
    if not paths and beside:
        return Reading()
    if scope.is_comparison and scope.disk.prefix and not paths and not any(map(_holds_code, found)):
        raise ProjectError(
            f"{scope.disk.path} holds no dbt_project.yml, SQL files or code.", "Give the project's folder."
        )

    from downwind.project.readers.scripts.project import ScriptProject
    from downwind.project.readers.scripts.revisions import Scripts

    fixtures = Fixtures(before)
    samples = {path for path in paths if fixtures.is_for_tests(path)}
    run = {files: [p for p in own if is_run(p, before, after) and p not in samples] for files, own in found.items()}
    # The base decides the dialect, if it has any scripts.
    judge = before if found[before] else after
    if stated := scope.settings.dialect:
        dialect, platform = chosen_dialect(stated), platform_of(stated)
    else:
        if beside:
            usual: str | None = beside.dialect
        else:
            usual = dialect_of_tools(judge, scope.checkout.base) if paths else None
        dialect, platform = guess_dialect(map(judge.legible, run[judge] or found[judge]), usual), None
    scripts = Scripts(run, scope.settings.vars, dialect, scope.checkout.base, fixtures)
    reviewed = [path for path in paths if scope.is_reviewed(after.shown(path))]
    read = {*run[before], *run[after]}
    roles: dict[str, FileRole] = {after.shown(path): "read" if path in read else "inert" for path in reviewed}
    base, head = (ScriptProject(scope.disk.path.name, platform, scripts, files, roles) for files in (before, after))

    changed = {after.shown(path) for path in reviewed if scope.is_comparison and not before.same(path, after, path)}
    needs_no_note = beside and (dialect == beside.dialect or not changed)
    is_guessed = paths and not stated and not needs_no_note
    notes = [guess_note(dialect)] if is_guessed else []
    if passed_over := sorted(changed.intersection(map(after.shown, samples))):
        notes.append(f"SQL that only sets up a database for tests was not compared: {listing(passed_over)}.")
    revisions = Revisions(base, head, frozenset(), notes=tuple(notes), doubts=head.loaders)
    if changed:
        sides = scripts.pipelines
        written = {n for side in sides for n in side.steps if changed & {each.path for each in side.statements(n)}}
        edited = frozenset(name for name in written if base.table(name) != head.table(name))
        if kept := sorted(sides[1].left_behind):
            notes.append(f"Deleting the script that declares a table drops nothing, so these stay: {listing(kept)}.")
        revisions = replace(revisions, edited=edited, gaps=tuple(_unread(scripts, changed)), notes=tuple(notes))
    return Reading([Part(_LABEL, revisions)], tuple(map(after.shown, paths)))


def _unclaimed(files: Files, scope: Scope, *, is_beside: bool) -> list[str]:
    """Beside a dbt project, samples in docs and tests are no pipeline, and nor is a model that dbt does not build."""
    paths = [path for path in script_paths(files) if not scope.is_claimed(files.shown(path))]
    paths = [path for path in paths if not (is_beside and _SAMPLES.search(path))]
    files.preload(path for path in paths if is_run(path, files))
    return [path for path in paths if not (is_beside and is_run(path, files) and REF.search(files.legible(path)))]


def _holds_code(files: Files) -> bool:
    return any(map(_CODE.search, files.under("")))


def _unread(scripts: "Scripts", changed: set[str]) -> Iterator[Gap]:
    from downwind.project.readers.scripts.writes import not_understood

    for path in sorted(changed):
        errors = [side.unreadable[path] for side in reversed(scripts.pipelines) if path in side.unreadable]
        errors += [not_understood(statement)] if (statement := scripts.strange_edits.get(path)) else []
        yield from (Gap(path, error.message, error.hint) for error in errors[:1])
