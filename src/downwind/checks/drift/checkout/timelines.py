"""What each description and metric said at each step of a history. A step reads only the files that it changed."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from downwind.project.readers.dbt.configuration.properties import columns_of
from downwind.project.readers.dbt.configuration.yamls import YamlEntry, entries_of, mappings
from downwind.project.readers.dbt.jinja.macros import blocks
from downwind.project.readers.dbt.semantic.queries import MetricQuery, query_of
from downwind.project.readers.dbt.semantic.reading import SemanticEntry, is_semantic, read_semantics
from downwind.project.readers.dbt.semantic.records import Semantics
from downwind.repository.files import UnreadableError, suffix
from downwind.sql.results import Place

SUFFIXES = ("yml", "yaml", "md")
_DOC = re.compile(r"""\{\{-?\s*doc\(\s*(?:['"][^'"]*['"]\s*,\s*)?['"]([^'"]+)['"]\s*\)\s*-?\}\}""")
_TABLE = re.compile(r"""['"]([^'"]+)['"]""")


class Wording(NamedTuple):
    step: int
    text: str


class Timelines:
    """Steps are numbers that rise. What is taken away and comes back, as in a move between files, keeps its past."""

    def __init__(self, dialect: str) -> None:
        self._dialect = dialect
        self._entries: dict[str, list[YamlEntry]] = {}
        self._stated: dict[Place, list[Wording]] = {}
        self._docs: dict[str, list[Wording]] = {}
        self._layers: list[tuple[int, Semantics]] = []

    def advance(self, step: int, files: Mapping[str, str]) -> None:
        """`files` has the new text of those that changed, which is empty for one that is gone."""
        stated: dict[Place, str] = {}
        is_layer_edited = False
        for path, text in files.items():
            if suffix(path) == "md":
                for block in blocks(text, "docs"):
                    _record(self._docs.setdefault(block.name, []), step, block.body.strip())
                continue
            with suppress(UnreadableError):  # it stays as it last was; the present is checked when it is opened
                old, new = self._entries.get(path, []), entries_of(text, path)
                same = {entry.text for entry in old} & {entry.text for entry in new}
                stated.update(found for entry in new if entry.text not in same for found in _descriptions(entry))
                is_layer_edited |= any(is_semantic(entry) for entry in (*old, *new) if entry.text not in same)
                self._entries[path] = new
        if is_layer_edited:
            layer = read_semantics(self._semantic_entries(), lambda call: (_TABLE.findall(call) or [call])[-1])
            self._layers.append((step, layer))
            stated |= {Place(f"metric:{name}", None): each.description for name, each in layer.metrics.items()}
        for place, text in stated.items():
            if text or place in self._stated or place.table.startswith("metric:"):
                _record(self._stated.setdefault(place, []), step, text)

    @property
    def places(self) -> Iterable[Place]:
        return self._stated

    def wordings(self, place: Place) -> list[Wording]:
        """With its doc blocks put in. Other Jinja stays as it is written."""
        stated = self._stated[place]
        used = {name: self._docs.get(name, []) for each in stated for name in _DOC.findall(each.text)}
        found: list[Wording] = []
        for step in sorted(
            {each.step for own in (stated, *used.values()) for each in own if each.step >= stated[0].step}
        ):
            text = _DOC.sub(lambda call: _at(used[call[1]], step), _at(stated, step))  # noqa: B023
            _record(found, step, text.strip())
        return found

    def queries(self, metric: str, start: int) -> list[tuple[int, MetricQuery]]:
        """The one in force at `start`, and each later one that is written in another way."""
        found: list[tuple[int, MetricQuery]] = []
        first = max(bisect_right(self._layers, start, key=lambda layer: layer[0]) - 1, 0)
        for step, layer in self._layers[first:]:
            if metric in layer.metrics:
                query = query_of(metric, layer, self._dialect)
                found += [] if found and found[-1][1].parts == query.parts else [(step, query)]
        return found

    def _semantic_entries(self) -> Iterator[SemanticEntry]:
        for entry in (entry for _, entries in sorted(self._entries.items()) for entry in entries if is_semantic(entry)):
            with suppress(UnreadableError):
                yield SemanticEntry(entry.section, entry.path, entry.value)


def _record(wordings: list[Wording], step: int, text: str) -> None:
    if wordings and wordings[-1].step == step:
        wordings.pop()
    if not wordings or wordings[-1].text != text:
        wordings.append(Wording(step, text))


def _at(wordings: list[Wording], step: int) -> str:
    return next((each.text for each in reversed(wordings) if each.step <= step), "")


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
