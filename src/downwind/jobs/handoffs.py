"""Who may read the files that a job saves, where its writes were not followed. Files are matched by their names."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from downwind.jobs.finding import Jobs
from downwind.jobs.links import CODE
from downwind.jobs.settings import DECLARATIVE
from downwind.jobs.slices import Slice
from downwind.python.source.codebase import ancestors
from downwind.repository.files import is_within, joined
from downwind.sql.text import closing

_SAVE = re.compile(r"\b(?:to_(?:csv|parquet|feather|orc|pickle)|write[_.]\w+|fwrite|save\w*|dump)\(")
_LOAD = re.compile(r"(?:read|load)[\w.]*\([^()]*\)", re.IGNORECASE)
# A file of data, or the last folder of an address in a lake.
_NAME = re.compile(
    r"(?<![\w}*-])[\w-]+\.(?:csv|tsv|parquet|pq|feather|arrow|orc|avro|ndjson|pkl|rds)\b(?!\()"
    r"""|(?<=/)[\w-]+(?=/?\\?["'])"""
)
_ENDINGS = {"csv": (".csv", ".tsv"), "parquet": (".parquet", ".pq")}
_FORMAT = re.compile("|".join(_ENDINGS))
_LAKE = re.compile(r"\b(?:s3a?|gs|abfss?|wasbs?|hdfs|dbfs):/|/mnt/|/Volumes/|bucket(?![a-z])", re.IGNORECASE)
_READERS = (*CODE, *DECLARATIVE, ".sql", ".toml", ".json")
_PROJECT_FILES = ("pyproject.toml", "requirements.txt", "setup.py", "DESCRIPTION")


class Handoffs:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs, self._files = jobs, jobs.files
        self._spelled: dict[str, set[str]] = {}

    def readers(self, job: Slice) -> dict[str, str]:
        """The other files that spell the name of one that it may save, each with that name."""
        names = {name for path in job.paths for names in self._saves(path) for name in names}
        if endings := self._hidden_endings(job):
            names |= {name for name in self._unaccounted(job.job) if name.endswith(endings)}
        paths = (path for path in self._paths if path != job.job) if names else ()
        return {path: min(shared) for path in paths if (shared := names & self._names_in(path))}

    def hides_a_name(self, job: Slice) -> bool:
        return bool(self._hidden_endings(job))

    def _hidden_endings(self, job: Slice) -> tuple[str, ...]:
        """Of the rows that it saves under no name. `save` and `dump` keep models and figures."""
        calls = (call for path in job.paths for call in self._calls(path) if not call.startswith(("save", "dump")))
        formats = (_FORMAT.search(call) for call in calls if not _NAME.search(call))
        return tuple({ending for found in formats for ending in (_ENDINGS[found[0]] if found else ("",))})

    def may_fill_a_lake(self, job: Slice) -> bool:
        """There a table can be made of its files, under a name that it does not spell."""
        return any(_LAKE.search(self._files.legible(path)) for path in job.paths)

    def _unaccounted(self, job: str) -> set[str]:
        """The files that its project or its starter names, and that are neither committed nor saved by name."""
        marked = (at for at in ancestors(job) if any(self._files.has(joined(at, name)) for name in _PROJECT_FILES))
        project, script = next(marked, ""), posixpath.basename(job)
        near = [path for path in self._paths if is_within(path, project) or script in self._files.legible(path)]
        saved = {name for path in near for names in self._saves(path) for name in names}
        committed = set(map(posixpath.basename, self._files.under("")))
        return {name for path in near for name in self._names_in(path) if "." in name} - saved - committed

    def _saves(self, path: str) -> Iterator[list[str]]:
        return map(_NAME.findall, self._calls(path))

    def _calls(self, path: str) -> Iterator[str]:
        text = self._files.legible(path)
        return (_LOAD.sub("", text[call.start() : closing(text, call.end())]) for call in _SAVE.finditer(text))

    def _names_in(self, path: str) -> set[str]:
        """But for those that it saves to."""
        if path not in self._spelled:
            saved = Counter(name for names in self._saves(path) for name in names)
            self._spelled[path] = set(Counter(_NAME.findall(self._files.legible(path))) - saved)
        return self._spelled[path]

    @cached_property
    def _paths(self) -> list[str]:
        paths = [path for path in self._files.under("") if path.endswith(_READERS)]
        self._files.preload(paths)
        return list(filter(self._jobs.links.is_ours, paths))
