"""What a run of the code would do with models."""

from dataclasses import dataclass, field

from downwind.mlcode.python.frames import FrameOrigins
from downwind.mlcode.records import Site


@dataclass(frozen=True)
class CodePlace:
    """Where a call is, and how it was reached: the `files` and `functions` run from the outermost to the innermost."""

    site: Site
    files: tuple[str, ...]
    functions: tuple[str, ...]
    step: str | None  # the Dagster asset or dbt model that it is part of
    node: str | None  # the same, if it is a dbt model
    guessed: bool  # reached by calling a function that nothing was seen to call
    opened: tuple[str, ...]  # the SQL and settings that were read on the way


@dataclass(eq=False)
class TracedModel:
    """One fit or, with no `place`, a model that is loaded or simply there. `artifacts` are the files it is kept in."""

    place: CodePlace | None = None
    origins: FrameOrigins = frozenset()
    label: str | None = None
    mark: str = ""
    registry: str | None = None
    artifacts: list[str] = field(default_factory=list)
    helpers: tuple[str, ...] = ()  # other scripts that prepare its data
    variant: str | None = None  # the settings file of its run, where there were several to choose from


@dataclass(eq=False)
class Scoring:
    model: TracedModel
    place: CodePlace
    origins: FrameOrigins
    mark: str = ""
    outputs: dict[str, Site] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)
    thresholds: set[str] = field(default_factory=set)  # the marks of the tests that its predictions are put to
    evaluated: bool = False

    def write(self, table: str, site: Site, mark: str) -> None:
        """`mark` is that of what is written, so that all that is made of the predictions is part of the scoring."""
        self.outputs.setdefault(table, site)
        self.written.add(f"{table} {mark}")
