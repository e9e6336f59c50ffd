"""One history for a data contract and its assertions, whose edits make no version of the contract itself."""

from collections.abc import Collection, Iterator
from itertools import accumulate

from downwind.catalog import Aspect, Catalog, Json
from downwind.catalog.history import History, read_histories
from downwind.checks.drift.assertions import promise_of
from downwind.support import urns
from downwind.support.nested import texts

_SECTIONS = ("schema", "freshness", "dataQuality")
_DELETED: Json = {"removed": True}  # a soft-deleted assertion promises nothing, though the contract still names it


def contract_histories(catalog: Catalog, contracts: Collection[str]) -> dict[str, History]:
    """Each version holds the contract's assertions by URN, and they are numbered from 1."""
    own = read_histories(catalog, contracts, "dataContractProperties")
    named = {urn for history in own.values() for version in history.versions for urn in _assertions(version.value)}
    assertions = read_histories(catalog, named, "assertionInfo")
    for urn, aspects in catalog.read(assertions, ["status"]).items():
        if (status := aspects["status"]).value.get("removed"):
            assertions[urn].versions.append(Aspect(_DELETED, None, status.actor, status.time))
    merged = {}
    for urn, history in own.items():
        used = {name for version in history.versions for name in _assertions(version.value)}
        parts = {urn: history} | {name: assertions[name] for name in sorted(used) if name in assertions}
        merged[urn] = History(list(_merged(urn, parts)), any(part.lost for part in parts.values()))
    return merged


def _assertions(contract: Json) -> list[str]:
    return [urn for section in _SECTIONS for urn in texts(contract, f"{section}.assertion") if urns.is_urn(urn)]


def _merged(contract: str, parts: dict[str, History]) -> Iterator[Aspect]:
    """Times only interleave the aspects. Within each, the order is that of its versions."""
    current = {urn: history.versions[0] for urn, history in parts.items()}
    edits = sorted(
        (time, at, urn)
        for urn, history in parts.items()
        for at, time in enumerate(accumulate((version.time or 0 for version in history.versions), max))
        if at
    )
    signed = current[contract].time or 0
    for _, at, urn in (edit for edit in edits if edit[0] < signed):
        current[urn] = parts[urn].versions[at]
    number, content = 1, _content(contract, current)
    yield Aspect(content, number, current[contract].actor, current[contract].time)
    for _, at, urn in (edit for edit in edits if edit[0] >= signed):
        edit = current[urn] = parts[urn].versions[at]
        if (edited := _content(contract, current)) != content:
            number, content = number + 1, edited
            yield Aspect(content, number, edit.actor, edit.time)


def _content(contract: str, current: dict[str, Aspect]) -> Json:
    stated = {urn: current[urn].value if urn in current else {} for urn in _assertions(current[contract].value)}
    return {urn: promise_of(info) for urn, info in stated.items() if info is not _DELETED}
