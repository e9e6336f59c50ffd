"""The jobs of one revision. Each is found and followed only when something asks about a table that it may name."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial

from downwind.config.settings import JobSettings
from downwind.jobs import Jobs
from downwind.jobs.slices import Slice
from downwind.jobs.sources import is_databricks
from downwind.jobs.words import Piece, Words
from downwind.project.readers.jobs.outputs import Outputs, outputs_of
from downwind.python.effects.queries import is_vague
from downwind.python.source.triggers import PYTHON, WRITE_TRIGGERS
from downwind.python.tracing import Trace, trace_job
from downwind.repository.files import Files, is_within

# Where the name of a job's table may stand, besides its code.
_BESIDE_CODE = (".yml", ".yaml", ".toml", ".ini", ".cfg", ".json", ".sql")
_AS_A_PATH = r"""(?<!alias\()(?<!col\()["'](?:[^\s"']*[/=])?{0}(?:[./_][^\s"']*)?["']|\}}/{0}\b"""
_LONGEST_SETTINGS = 200_000  # characters. A longer file is data


class Runs:
    """Only the jobs in `folder` count. `is_taken` says that a file is part of a dbt project, or the like."""

    def __init__(
        self,
        files: Files,
        folder: str,
        is_taken: Callable[[str], bool],
        declared: Mapping[str, JobSettings],
        dialect: str | None,
    ) -> None:
        self.files, self.jobs = files, Jobs(files)
        self.slice = cache(partial(Slice, self.jobs))
        self.declared = {path: job for path, job in declared.items() if files.has(path)}
        self._folder, self._is_taken, self._dialect = folder, is_taken, dialect
        self._traces: dict[str, Trace] = {}
        self._outputs: dict[str, Outputs] = {}
        self._unknown: dict[str, frozenset[str]] = {}
        self._naming: dict[tuple[str, bool], set[str]] = {}
        self._decided: dict[str, list[str]] = {}

    def is_ours(self, job: str) -> bool:
        return is_within(job, self._folder) and not self._is_taken(job)

    def can_follow(self, job: str) -> bool:
        return job.endswith(PYTHON) or (job.endswith(".sql") and self.jobs.links.is_code(job))

    def decided_by(self, path: str) -> list[str]:
        """The jobs, wherever they are, whose tables may depend on this file."""
        if path not in self._decided:
            stated = [path] if path in self.declared else []
            self._decided[path] = list(dict.fromkeys([*stated, *self.jobs.decided_by(path)]))
        return self._decided[path]

    def all(self) -> Iterator[str]:
        yield from filter(self.is_ours, self.declared)
        if any(path.endswith(PYTHON) and self.is_ours(path) for path in self.files.under(self._folder)):
            hits = [path for path in self.files.matching(PYTHON, WRITE_TRIGGERS) if self.is_ours(path)]
            self.files.preload(hits)
            yield from (job for path in hits for job in self.jobs.decided_by(path) if self._is_followed(job))

    def naming(self, identifier: str, *, to_write: bool) -> set[str]:
        """At least the jobs that write a table or a path that ends so and, unless `to_write`, those that read one."""
        if (identifier, to_write) not in self._naming:
            is_table = to_write and "/" not in identifier
            spellings = self._spellings(identifier, to_write=to_write)
            found = {job for pieces in spellings for job in self._taking(pieces, is_table=is_table)}
            self._naming[identifier, to_write] = found | set(filter(self.is_ours, self.declared))
        return self._naming[identifier, to_write]

    def _spellings(self, identifier: str, *, to_write: bool) -> Iterator[list[Piece]]:
        """The name as a whole, and each pair of halves."""

        def piece(text: str, holders: Iterable[str]) -> Piece:
            if is_vague(identifier):  # a word such as `test` is in many modules, and every job imports one of those
                spelled = re.compile(_AS_A_PATH.format(re.escape(word)), re.IGNORECASE)
                holders = (it for it in holders if not it.endswith(".py") or spelled.search(self.files.legible(it)))
            return Piece(text, list(holders))

        indexes, word = (self.jobs.links.words, self._beside_code), identifier.rpartition("/")[2]
        yield [piece(word, (path for words in indexes for path in words.naming(word, to_write=to_write)))]
        for words in indexes:
            for half, other in words.halves(word):
                if half.holders and words.holding(other):
                    yield [piece(*half), Piece(other, [path for each in indexes for path in each.holding(other)])]

    def _taking(self, pieces: Sequence[Piece], *, is_table: bool) -> Iterator[str]:
        """The jobs whose writes may use all of these. Of Python, it is known which definitions those are."""

        def takes(job: str, piece: Piece) -> bool:
            modules = list(filter(self._is_module, piece.holders))
            if self.slice(job).takes(piece.text, modules) and not (is_table and self.slice(job).only_saves_files):
                return True
            return any(job in self.decided_by(path) for path in piece.holders if path not in modules)

        rarest = min((piece.holders for piece in pieces), key=len)
        jobs = dict.fromkeys(job for path in rarest for job in self.decided_by(path) if self._is_followed(job))
        return (job for job in jobs if all(takes(job, piece) for piece in pieces))

    def _is_module(self, path: str) -> bool:
        """A notebook has cells in other languages."""
        return path.endswith(".py") and not is_databricks(self.files.legible(path))

    def trace(self, job: str) -> Trace:
        if not (self.can_follow(job) and self.files.has(job)):
            return Trace()
        if job not in self._traces:
            entries, unknown = partial(self._entries, job), self._unknown.get(job, ())
            self._traces[job] = trace_job(self.jobs.links.codebase, job, entries, unknown)
        return self._traces[job]

    def distrust(self, job: str, settings: frozenset[str]) -> None:
        """Have the job followed again, with unknown values in the place of the defaults of these settings."""
        self._unknown[job] = settings
        self._traces.pop(job, None)
        self._outputs.pop(job, None)

    def outputs(self, job: str) -> Outputs:
        if job not in self._outputs:
            self._outputs[job] = outputs_of(job, self.trace(job), self.declared.get(job), self._dialect)
        return self._outputs[job]

    def _is_followed(self, job: str) -> bool:
        return self.is_ours(job) and self.can_follow(job)

    def _entries(self, job: str, called: frozenset[str]) -> set[str]:
        """Its functions that write and that no code here calls, so that a scheduler or a framework must."""
        idle = self.jobs.writing_functions(job) - called
        return idle and idle - self.jobs.used_elsewhere(job)

    @cached_property
    def _beside_code(self) -> Words:
        paths = [path for path in self.files.under("") if path.endswith(_BESIDE_CODE) and not self._is_taken(path)]
        paths = list(filter(self.jobs.links.is_ours, paths))
        self.files.preload(paths)
        return Words(self.files, [path for path in paths if len(self.files.legible(path)) <= _LONGEST_SETTINGS])
