"""What each description and metric said at each step of a history. A step reads only the files that it changed."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from downwind.project.readers.dbt.configuration.entries import YamlEntry, entries_of
from downwind.project.readers.dbt.configuration.properties import columns_of
from downwind.project.readers.dbt.jinja.macros import blocks
from downwind.project.readers.dbt.semantic.osi import osi_entries
from downwind.project.readers.dbt.semantic.queries import MetricQuery, query_of
from downwind.project.readers.dbt.semantic.reading import SemanticEntry, is_semantic, read_semantics
from downwind.project.readers.dbt.semantic.records import Semantics
from downwind.project.readers.dbt.semantic.renames import renamed_metrics
from downwind.repository.files import UnreadableError, suffix
from downwind.repository.yamls import mappings
from downwind.sql.results import Place

SUFFIXES = ("yml", "yaml", "md", "json")
_DOC = re.compile(r"""\{\{-?\s*doc\(\s*(?:['"][^'"]*['"]\s*,\s*)?['"]([^'"]+)['"]\s*\)\s*-?\}\}""")
_BUILDS_NOTHING = frozenset({"description", "tests", "data_tests"})
_TABLE = re.compile(r"""['"]([^'"]+)['"]""")


class Wording(NamedTuple):
    step: int
    text: str


class Statement(NamedTuple):
    """A metric as one step left it, under the name that it had then."""

    step: int
    name: str
    query: MetricQuery


class Timelines:
    """Steps are numbers that rise. What is taken away and comes back, as in a move between files, keeps its past."""

    def __init__(self, dialect: str) -> None:
        self._dialect = dialect
        self._entries: dict[str, list[YamlEntry]] = {}
        self._osi: dict[str, list[SemanticEntry]] = {}
        self._read_at: dict[str, int] = {}  # by file, the first step at which it could be read
        self._seen_at: dict[str, int] = {}
        self._stated: dict[Place, list[Wording]] = {}
        self._docs: dict[str, list[Wording]] = {}
        self._layers: list[tuple[int, Semantics]] = []
        self._old_names: dict[int, dict[str, str]] = {}

    def advance(self, step: int, files: Mapping[str, str]) -> set[str]:
        """`files` has the new text of those that changed, which is empty for one that is gone.

        It gives those of them in which only words and tests changed.
        """
        inert: set[str] = set()
        stated: dict[Place, str] = {}
        is_layer_edited = False
        for path, text in files.items():
            if suffix(path) == "md":
                for block in blocks(text, "docs"):
                    _record(self._docs.setdefault(block.name, []), step, block.body.strip())
                inert.add(path)
                continue
            self._seen_at.setdefault(path, step)
            if suffix(path) == "json":
                with suppress(UnreadableError):  # as any other JSON is
                    self._osi[path] = osi_entries(text, path) if text else []
                    self._read_at.setdefault(path, step)
                    is_layer_edited = True
                continue
            with suppress(UnreadableError):  # it stays as it last was; the present is checked when it is opened
                old, new = self._entries.get(path, []), entries_of(text, path)
                same = {entry.text for entry in old} & {entry.text for entry in new}
                stated.update(found for entry in new if entry.text not in same for found in _descriptions(entry))
                is_layer_edited |= any(is_semantic(entry) for entry in (*old, *new) if entry.text not in same)
                self._entries[path] = new
                self._read_at.setdefault(path, step)
                if new and _settings(old, same) == _settings(new, same):
                    inert.add(path)
        if is_layer_edited:
            layer = self._add_layer(step)
            stated |= {Place(f"metric:{name}", None): each.description for name, each in layer.metrics.items()}
        for place, text in stated.items():
            if text or place in self._stated or place.table.startswith("metric:"):
                _record(self._stated.setdefault(place, []), step, text)
        return inert

    def _add_layer(self, step: int) -> Semantics:
        """The semantic layer as this step leaves it. A renamed metric takes over the wordings of its old name."""
        layer = read_semantics(self._semantic_entries(), lambda call: (_TABLE.findall(call) or call.split("."))[-1])
        self._old_names[step] = renamed_metrics(self._layers[-1][1], layer) if self._layers else {}
        for name, old_name in self._old_names[step].items():
            self._stated[Place(f"metric:{name}", None)] = list(self._stated[Place(f"metric:{old_name}", None)])
        self._layers.append((step, layer))
        return layer

    @property
    def places(self) -> Iterable[Place]:
        return self._stated

    def is_unread(self, path: str, step: int) -> bool:
        """Whether the file was there by then, and could only be read later."""
        return path in self._read_at and self._seen_at[path] <= step < self._read_at[path]

    def wordings(self, place: Place) -> list[Wording]:
        """With its doc blocks put in. Other Jinja stays as it is written."""
        stated = self._stated[place]
        if not any("{{" in each.text for each in stated):
            return stated
        used = {name: self._docs.get(name, []) for each in stated for name in _DOC.findall(each.text)}
        found: list[Wording] = []
        steps = {each.step for own in (stated, *used.values()) for each in own if each.step >= stated[0].step}
        for step in sorted(steps):
            text = _DOC.sub(lambda call: _at(used[call[1]], step), _at(stated, step))  # noqa: B023
            _record(found, step, text.strip())
        return found

    def statements(self, metric: str, start: int) -> list[Statement]:
        """The one in force at `start`, and each later one that is written in another way or has another name."""
        found: list[Statement] = []
        first = max(bisect_right(self._layers, start, key=lambda layer: layer[0]) - 1, 0)
        for step, layer in reversed(self._layers[first:]):
            if metric in layer.metrics:
                query = query_of(metric, layer, self._dialect)
                if found and found[-1].query.parts == query.parts:
                    found.pop()
                found.append(Statement(step, metric, query))
            metric = self._old_names[step].get(metric, metric)
        return found[::-1]

    def _semantic_entries(self) -> Iterator[SemanticEntry]:
        for entry in (entry for _, entries in sorted(self._entries.items()) for entry in entries if is_semantic(entry)):
            with suppress(UnreadableError):
                yield SemanticEntry(entry.section, entry.path, entry.value)
        yield from (entry for _, entries in sorted(self._osi.items()) for entry in entries)


def _record(wordings: list[Wording], step: int, text: str) -> None:
    if wordings and wordings[-1].step == step:
        wordings.pop()
    if not wordings or wordings[-1].text != text:
        wordings.append(Wording(step, text))


def _at(wordings: list[Wording], step: int) -> str:
    return next((each.text for each in reversed(wordings) if each.step <= step), "")


def _settings(entries: list[YamlEntry], skipped: set[str]) -> list[object]:
    stated = ((entry.section, _without_words(entry.value)) for entry in entries if entry.text not in skipped)
    return [(section, value) for section, value in stated if value]


def _without_words(value: Any) -> Any:
    """A model or a column that is only listed to be described is left out whole."""
    if isinstance(value, list):
        return [kept for each in value if (kept := _without_words(each)) != {}]
    if not isinstance(value, dict):
        return value
    kept = {
        key: _without_words(each) if key in ("columns", "tables") else each
        for key, each in value.items()
        if key not in _BUILDS_NOTHING
    }
    return kept if any(each != [] for key, each in kept.items() if key != "name") else {}


def _descriptions(entry: YamlEntry) -> Iterator[tuple[Place, str]]:
    if entry.section == "sources":
        tables = [(f"{entry.name}.{table.get('name')}", table) for table in mappings(entry.value.get("tables"))]
    elif entry.section in ("models", "seeds", "snapshots"):
        versions = [(f"{entry.name}_v{each.get('v')}", each) for each in mappings(entry.value.get("versions"))]
        # A version's own words come last, and so replace those that all share.
        tables = [*((name, entry.value) for name, _ in versions or [(entry.name, {})]), *versions]
    else:
        return
    for table, stated in tables:
        for column, holder in [(None, stated), *((str(each["name"]).lower(), each) for each in columns_of(stated))]:
            if "description" in holder:
                yield Place(table, column), str(holder["description"] or "").strip()
