"""Which URNs are one table: a dbt node and its warehouse table, or one name in two letter cases."""

from collections.abc import Callable, Iterator, Mapping

from downwind.catalog import Aspect
from downwind.support import urns
from downwind.support.nested import pluck, texts

Aspects = Mapping[str, Aspect]


def can_have_siblings(urn: str, aspects: Aspects) -> bool:
    return urns.type_of(urn) == "dataset" and not _is_true(aspects, "status", "removed")


def stated_siblings(aspects: Aspects) -> set[str]:
    return set(filter(urns.is_urn, texts(aspects["siblings"].value, "siblings"))) if "siblings" in aspects else set()


def in_other_case(urn: str) -> str:
    """A BI tool or a run often spells a table in upper case where its connector used lower, or the reverse."""
    name = urns.name_of(urn)
    respelled = name.upper() if name == name.lower() else name.lower()
    return urns.dataset_urn(urns.platform_of(urn) or "", respelled, urns.environment_of(urn) or "")


def has_schema(aspects: Aspects) -> bool:
    return "schemaMetadata" in aspects


def grouped(entities: Mapping[str, Aspects], is_referred_to: Callable[[str], bool]) -> list[list[str]]:
    """The URNs of each asset, the primary one first."""
    group_of = {urn: frozenset([urn]) for urn in entities}
    for one, other in _pairs(entities, is_referred_to):
        joined = group_of[one] | group_of[other]
        group_of |= dict.fromkeys(joined, joined)
    return [sorted(group, key=lambda urn: _precedence(urn, entities[urn])) for group in set(group_of.values())]


def _pairs(entities: Mapping[str, Aspects], is_referred_to: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    tables = {urn: aspects for urn, aspects in entities.items() if can_have_siblings(urn, aspects)}
    for urn, aspects in tables.items():
        yield from ((urn, sibling) for sibling in stated_siblings(aspects) & tables.keys())
        other = in_other_case(urn)
        # With a schema of its own, the other spelling is another table.
        is_stub = other in tables and not has_schema(tables[other])
        if has_schema(aspects) and is_stub and (tables[other] or is_referred_to(other)):
            yield urn, other


def _precedence(urn: str, aspects: Aspects) -> tuple[bool, bool, bool, str]:
    return not _is_true(aspects, "siblings", "primary"), urns.platform_of(urn) != "dbt", not has_schema(aspects), urn


def _is_true(aspects: Aspects, name: str, field: str) -> bool:
    return name in aspects and True in pluck(aspects[name].value, field)
