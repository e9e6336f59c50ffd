"""Opens one or two revisions of the jobs of a repository, and accounts for each changed file that decides one."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain
from posixpath import basename

from downwind.jobs import is_same_logic
from downwind.jobs.settings import only_describes
from downwind.jobs.sources import embedded_logic
from downwind.project.nodes import FileRole, Revisions
from downwind.project.parts import Part, Reading, Scope, Unfollowed
from downwind.project.readers.jobs.coverage import Coverage, dbt_runs, doubts_about, is_data
from downwind.project.readers.jobs.outputs import Outputs
from downwind.project.readers.jobs.project import EditedJob, JobProject
from downwind.project.readers.jobs.runs import Runs
from downwind.project.readers.scripts.project import ScriptProject
from downwind.python.effects.settings import rewired
from downwind.python.values.basic import hashed
from downwind.repository.files import is_within
from downwind.sql.parse.platforms import chosen_dialect

_LABEL = "jobs"
# A file is a gap after one job that cannot be followed. After this many, its farther jobs are not worth their time.
_MOST_FAILURES = 3


def read(scope: Scope) -> Reading:
    """Those of the whole repository. A folder that was named holds its own jobs, unless it is a dbt project."""
    reviewed = [part.revisions for part in scope.earlier.parts if part.is_reviewed]
    folder = scope.after.prefix if scope.is_chosen and not any(each.folders for each in reviewed) else ""
    dialect = chosen_dialect(scope.settings.dialect) if scope.settings.dialect else reviewed[0].base.dialect
    root = scope.checkout.root.resolve()
    declared = {path.relative_to(root).as_posix(): job for path, job in scope.jobs.items() if path.is_relative_to(root)}
    base, head = (
        Runs(files, folder, scope.is_taken, declared, dialect) for files in (scope.checkout.base, scope.checkout.head)
    )
    change = _Change(scope, base, head, folder)
    change.account()
    if not (change.edited or change.roles or change.unfollowed or any(head.all())):
        return Reading()
    earlier = (side for part in scope.earlier.parts for side in (part.revisions.base, part.revisions.head))
    scripts = [side for side in earlier if isinstance(side, ScriptProject)]
    before, after = (
        JobProject(scope.disk.path.name, dialect, head, jobs, change.roles, sides)
        for jobs, sides in zip(change.sides, (scripts, scripts[::-1]), strict=True)
    )
    names = {name for jobs in change.sides for job in jobs.values() for name in job.tables}
    before.changed = after.changed = names
    edited = frozenset(name for name in names if before.table(name) != after.table(name))

    def focus(reached: Collection[str] | None) -> None:
        before.in_reach = after.in_reach = None if reached is None else sorted(names.union(reached))

    return Reading([Part(_LABEL, Revisions(before, after, edited), unfollowed=change.unfollowed, focus=focus)])


@dataclass
class _Change:
    scope: Scope
    base: Runs
    head: Runs
    folder: str
    edited: dict[str, list[str]] = field(default_factory=dict)  # by job, the changed files that may decide it
    sides: tuple[dict[str, EditedJob], dict[str, EditedJob]] = field(default_factory=lambda: ({}, {}))
    roles: dict[str, FileRole] = field(default_factory=dict)
    unfollowed: list[Unfollowed] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._coverage = Coverage(self.base, self.head, self.scope)

    def account(self) -> None:
        self.unfollowed += dbt_runs(self.scope.checkout, self.head)
        for path in sorted(self.scope.checkout.changed):
            jobs = self._jobs_of(path)
            for job in filter(self.head.is_ours, jobs):
                self.edited.setdefault(job, []).append(path)
                self.roles[path] = "read"
            if path not in self.roles and any(not is_within(job, self.folder) for job in jobs):
                self.roles[path] = "unknown"
        failures = Counter[str]()
        for job, paths in self.edited.items():
            if any(failures[path] < _MOST_FAILURES for path in paths) and not self._compare(job, paths):
                failures.update(paths)

    def _jobs_of(self, path: str) -> list[str]:
        """A job of either revision counts, since one that stops writing changes its tables too."""
        sides = (self.head, self.base)
        if self.scope.is_taken(path) or not any(side.jobs.may_decide(path) for side in sides):
            return []
        if is_same_logic(path, self.base.files, self.head.files):
            return []
        if self.head.jobs.links.is_common(path) and only_describes(path, self.base.files, self.head.files):
            return []  # the tool that deploys every table would tie it to every job
        jobs = list(dict.fromkeys(job for side in sides for job in side.decided_by(path)))
        if not self._is_only_sql(path):
            return [job for job in jobs if self._coverage.may_reach(path, job)]
        # A script is compared as such, and only counts for a job that was seen to run it.
        readers = (job for job in jobs if job != path and self.head.can_follow(job) and self.head.is_ours(job))
        return [job for job in readers if any(path in side.trace(job).files for side in sides)]

    def _is_only_sql(self, path: str) -> bool:
        """A SQL notebook keeps its other cells in comments."""
        before, after = (embedded_logic(path, side.files.legible(path)) for side in (self.base, self.head))
        return path.endswith(".sql") and self.scope.is_claimed(path) and before == after

    def _goes_unseen(self, path: str, job: str) -> bool:
        """Whether the file is a bare query, and the job puts its changed rows in a table that it does not name.

        A job that picks among files is taken to fill the table that each is named after.
        """
        is_bare = not any(block.holds_a_write for block in self.head.jobs.links.source(path).blocks)
        old, new = ([each.meaning for _, each in side.outputs(job).unnamed] for side in (self.base, self.head))
        return is_bare and old != new and not self.head.trace(job).picks_files

    def _rewired(self, job: str) -> frozenset[str]:
        """A job that only one revision has may have moved, so all such jobs are compared together."""
        sides = (self.base, self.head)
        unpaired = [each for each in self.edited if not all(side.files.has(each) for side in sides)]
        jobs = sorted(unpaired, key=basename) if job in unpaired else [job]
        before, after = ([name for each in jobs for name in side.trace(each).events.settings] for side in sides)
        return rewired(before, after)

    def _compare(self, job: str, paths: list[str]) -> bool:
        """False if it leaves a gap."""
        if settings := self._rewired(job):
            self.base.distrust(job, settings)
            self.head.distrust(job, settings)
        before, after = self.base.outputs(job), self.head.outputs(job)
        doubts = (each for side in (self.head, self.base) for each in doubts_about(job, side, paths, self.edited))
        unseen = chain(self._coverage.arguments_given(job), doubts, self._coverage.unseen_edits(job, paths))
        doubt = next(chain(_hidden_changes(before, after), unseen), None)
        is_declared = job in self.base.declared
        old, new = before.tables, after.tables
        if self.base.trace(job).failure or self.head.trace(job).failure:
            old = new = old or new
        elif doubt:  # a table that is no longer seen may still be written
            new = old | new
        seen = self.base.trace(job).files | self.head.trace(job).files
        used = [path for path in paths if doubt or path in seen or is_data(path)]
        is_doubted = (is_declared and bool(doubt)) or any(map(is_data, paths))
        for side, jobs, tables in zip((self.base, self.head), self.sides, (old, new), strict=True):
            # Data may be neither text nor small, and is known to differ.
            texts = {path: str(side is self.head) if is_data(path) else side.files.legible(path) for path in used}
            assets = side.jobs.assets(job) if job in texts and job.endswith(".py") and not is_doubted else set()
            own = {name: {job: hashed(*side.slice(job).logic_of_asset(name))} for name in assets & tables.keys()}
            code = {name: hashed(*(texts | own.get(name, {})).values()) for name in tables}
            jobs[job] = EditedJob(tables, code, is_doubted)
        if before.predictions != after.predictions:
            self.roles |= dict.fromkeys(paths, "unknown")  # unless it is known for a model's code
        if is_declared or not doubt:
            return True
        doubted = [path for path in paths if not self._is_only_sql(path) or self._goes_unseen(path, job)]
        self.unfollowed.append(self._coverage.unfollowed(job, doubt, doubted))
        return self.unfollowed[-1].readers is not None


def _hidden_changes(before: Outputs, after: Outputs) -> Iterator[str]:
    old, new = ([filling.meaning for _, filling in side.unnamed] for side in (before, after))
    for site, filling in (*after.unnamed, *before.unnamed):
        if filling.is_fed or old.count(filling.meaning) != new.count(filling.meaning):
            yield f"The code does not say which table the write at {site} goes to."
