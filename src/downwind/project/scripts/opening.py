"""Opens one or two revisions of a folder of SQL scripts."""

import re
from collections.abc import Iterator

from downwind.config.settings import ReviewSettings
from downwind.errors import ProjectError
from downwind.project.files import Files, Folder
from downwind.project.nodes import Revisions
from downwind.project.scripts.pipeline import Pipeline, script_paths
from downwind.project.scripts.project import ScriptProject
from downwind.project.scripts.writes import not_understood
from downwind.report import Gap
from downwind.sql.parse.platforms import chosen_dialect, guess_dialect, guess_note, platform_of

# A subfolder with none of these was named by mistake, and its review would be clean whatever changed.
_CODE = re.compile(r"\.(?:py|ipynb|r|rmd|qmd|scala|java|kt|js|sh|\w*sql\w*(?:\.\w+)?)$", re.IGNORECASE)


def open_scripts(disk: Folder, settings: ReviewSettings, *, needs_sql: bool = True) -> ScriptProject:
    if needs_sql and not script_paths(disk):
        raise ProjectError(f"{disk.path} holds no dbt_project.yml and no SQL files.", "Give the project's folder.")
    (pipeline,) = Pipeline.each([disk], settings.vars, _dialect(disk, settings))
    return ScriptProject(disk.path.name, _platform(settings), pipeline, pipeline)


def compare_scripts(before: Files, after: Files, disk: Folder, settings: ReviewSettings) -> Revisions:
    """There may be none, as where code writes all the tables. The base decides the dialect, if it has any."""
    paths = {*script_paths(before), *script_paths(after)}
    if disk.prefix and not paths and not any(_CODE.search(path) for side in (after, before) for path in side.under("")):
        raise ProjectError(f"{disk.path} holds no dbt_project.yml, SQL files or code.", "Give the project's folder.")
    dialect = _dialect(before if script_paths(before) else after, settings)
    old, new = Pipeline.each((before, after), settings.vars, dialect)
    base = ScriptProject(disk.path.name, _platform(settings), old, new)
    head = ScriptProject(disk.path.name, _platform(settings), new, old, is_head=True)
    changed = {after.shown(path) for path in paths if not before.same(path, after, path)}
    written = {name for side in (old, new) for name in side.steps if changed & {s.path for s in side.statements(name)}}
    edited = frozenset(name for name in written if base.table(name) != head.table(name))
    notes = () if settings.dialect or not paths else (guess_note(dialect),)
    return Revisions(base, head, edited, tuple(_unread(old, new, changed)), notes)


def _platform(settings: ReviewSettings) -> str | None:
    return platform_of(settings.dialect) if settings.dialect else None


def _dialect(files: Files, settings: ReviewSettings) -> str:
    texts = map(files.legible, script_paths(files))
    return chosen_dialect(settings.dialect) if settings.dialect else guess_dialect(texts)


def _unread(old: Pipeline, new: Pipeline, changed: set[str]) -> Iterator[Gap]:
    """A statement that only moved, within a file or between two, did not change."""
    before, after = ({s.bare() for path in changed for s in side.strange.get(path, [])} for side in (old, new))
    untouched = before & after
    for path in sorted(changed):
        errors = [side.unreadable[path] for side in (new, old) if path in side.unreadable]
        strange = (statement for side in (new, old) for statement in side.strange.get(path, []))
        errors += [not_understood(statement) for statement in strange if statement.bare() not in untouched]
        yield from (Gap(path, error.message, error.hint) for error in errors[:1])
