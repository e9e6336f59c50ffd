"""The classifier's verdicts on edits to definitions, all model-written and model-labelled."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.accuracy import Figure
from downwind import classify_definition
from tests.support.needs import ROOT


def figures(edits: Iterable[tuple[bool, str, str]]) -> Iterator[Figure]:
    """An edit is whether the meaning changes, the text before, and the text after."""
    verdicts = [(breaking, classify_definition(before, after).label) for breaking, before, after in edits]
    for kind, wanted in {"Changes of meaning": True, "Harmless edits": False}.items():
        for label in ("BREAKING", "REVIEW"):
            yield Figure(f"{kind} that got `{label}`", [got == label for truth, got in verdicts if truth == wanted])


def business() -> Iterator[Figure]:
    lines = Path(__file__).with_name("definitions.jsonl").read_text(encoding="utf-8").splitlines()
    return figures((edit["breaking"], edit["before"], edit["after"]) for edit in map(json.loads, lines))


def in_the_tests() -> Iterator[Figure]:
    """Only the `!` or `=` of a heading is read, and not the verdict that the tests expect."""
    lines = (ROOT / "tests/meaning/edits.txt").read_text(encoding="utf-8").splitlines()
    lines = [line.replace("\\n", "\n") for line in lines[2:] if line]
    return figures(zip([heading[0] == "!" for heading in lines[::3]], lines[1::3], lines[2::3], strict=True))
