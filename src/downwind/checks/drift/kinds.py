"""The kinds of definition that a catalog holds: where each is kept, and how two versions of it compare."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from downwind.catalog import Json
from downwind.checks.drift.assertions import assertion_changes, describe_assertion
from downwind.config.settings import DriftSettings
from downwind.meaning import Classification, classify_definition, classify_description
from downwind.report.drift import VERDICTS
from downwind.support.nested import objects, text
from downwind.support.words import listing

Changes = Iterable[Classification]


class DefinitionKind(NamedTuple):
    """`content` keeps what of an aspect bears on meaning. `wording` and `changes` take that content."""

    noun: str
    aspect: str
    name_paths: tuple[str, ...]
    content: Callable[[Json], Json]
    wording: Callable[[Json], str]
    changes: Callable[[Json, Json, DriftSettings], Changes]

    def compare(self, before: Json, after: Json, vocabulary: DriftSettings) -> Classification:
        """The gravest verdict on any part, with the gravest reasons first."""
        changes = sorted(self.changes(before, after, vocabulary), key=lambda change: VERDICTS.index(change.label))
        real = [change for change in changes if change.label != "COSMETIC"] or changes[:1]
        if not real:
            return Classification("COSMETIC", ("nothing that it requires has changed",))
        return Classification(real[0].label, tuple(reason for change in real for reason in change.reasons))


def _term_changes(before: Json, after: Json, vocabulary: DriftSettings) -> Changes:
    return [classify_definition(before["definition"], after["definition"], vocabulary=vocabulary)]


def _property_content(value: Json) -> Json:
    allowed = {}
    for choice in objects(value, "allowedValues"):
        stated = choice.get("value")
        stated = next(iter(stated.values()), "") if isinstance(stated, dict) else stated
        allowed[str(stated if isinstance(stated, str) else f"{stated}".removesuffix(".0"))] = (
            text(choice, "description") or ""
        )
    return {
        "description": text(value, "description") or "",
        "type": (text(value, "valueType") or "").rpartition(":")[2].removeprefix("datahub."),
        "cardinality": (text(value, "cardinality") or "single").lower(),
        "allowed": allowed,
    }


def _property_wording(content: Json) -> str:
    values = [
        f"- {value}: {meaning}" if meaning else f"- {value}" for value, meaning in sorted(content["allowed"].items())
    ]
    parts = [content["description"], f"Type: {content['type']}, {content['cardinality']}."]
    return "\n\n".join(filter(None, [*parts, "\n".join(["Allowed values:", *values]) if values else ""]))


def _property_changes(before: Json, after: Json, vocabulary: DriftSettings) -> Iterator[Classification]:
    yield classify_definition(before["description"], after["description"], vocabulary=vocabulary)
    for part in ("type", "cardinality"):
        if before[part] != after[part]:
            yield Classification("BREAKING", (f"the {part} was {before[part]}, now {after[part]}",))
    old, new = before["allowed"], after["allowed"]
    if old and not new:
        yield Classification("BREAKING", (f"it allowed only {_quoted(old)}, now any value",))
    elif new and not old:
        yield Classification("BREAKING", (f"it allowed any value, now only {_quoted(new)}",))
    else:
        if removed := old.keys() - new.keys():
            yield Classification("BREAKING", (f"no longer allowed: {_quoted(removed)}",))
        if added := new.keys() - old.keys():
            yield Classification("REVIEW", (f"now also allowed: {_quoted(added)}",))
    for value in sorted(old.keys() & new.keys()):
        verdict = classify_definition(old[value], new[value], vocabulary=vocabulary)
        yield Classification(verdict.label, tuple(f'for the value "{value}", {reason}' for reason in verdict.reasons))


def _quoted(values: Iterable[str]) -> str:
    return listing(f'"{value}"' for value in sorted(values))


def _contract_wording(assertions: Json) -> str:
    return "\n".join(sorted(f"- {describe_assertion(urn, info)}" for urn, info in assertions.items()))


TERM, PROPERTY, CONTRACT = "glossaryTerm", "structuredProperty", "dataContract"

KINDS = {
    TERM: DefinitionKind(
        "term",
        "glossaryTermInfo",
        ("name",),
        lambda value: {"definition": text(value, "definition") or ""},
        lambda content: content["definition"],
        _term_changes,
    ),
    PROPERTY: DefinitionKind(
        "property",
        "propertyDefinition",
        ("displayName", "qualifiedName"),
        _property_content,
        _property_wording,
        _property_changes,
    ),
    # Its content, each assertion by URN, spans several aspects: see contracts.py.
    CONTRACT: DefinitionKind(
        "contract",
        "dataContractProperties",
        (),
        lambda value: value,
        _contract_wording,
        lambda before, after, _: assertion_changes(before, after),
    ),
}

# dbt's descriptions are no kind of entity, and have a judge of their own.
DESCRIPTION_KIND = KINDS[TERM]._replace(
    changes=lambda old, new, vocabulary: [classify_description(old["definition"], new["definition"], vocabulary)]
)
