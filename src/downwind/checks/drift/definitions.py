"""Finds the definitions in a catalog, and reads what each has said over time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from downwind.catalog import Aspect, Catalog, Json
from downwind.catalog.history import History, read_histories
from downwind.catalog.records import read_records
from downwind.checks.drift.contracts import contract_histories
from downwind.checks.drift.kinds import CONTRACT, KINDS, DefinitionKind
from downwind.errors import ConfigError, InputError
from downwind.report.drift import UNCOMMITTED
from downwind.support import urns
from downwind.support.nested import text
from downwind.support.times import read_time, time_option
from downwind.support.words import did_you_mean, listing

ACCEPTED = "accepted-definition"  # the kind of record that holds an acknowledgement
_EPOCH = datetime.fromtimestamp(0, UTC)
_AHEAD_OF_UTC = timedelta(hours=14)  # someone's today may not have begun in UTC


@dataclass(frozen=True)
class Definition:
    """A glossary term, structured property or data contract. `aspect` is its current value."""

    urn: str
    aspect: Aspect

    @property
    def type(self) -> str:
        return urns.type_of(self.urn)

    @property
    def kind(self) -> DefinitionKind:
        return KINDS[self.type]

    @property
    def name(self) -> str:
        if self.type == CONTRACT:
            return f"the contract of {urns.name_of(text(self.aspect.value, 'entity') or self.urn)}"
        return next(self._stated_names(), urns.name_of(self.urn))

    @property
    def aliases(self) -> set[str]:
        table = urns.name_of(text(self.aspect.value, "entity") or self.urn)
        return {name.casefold() for name in (self.name, urns.name_of(self.urn), table, *self._stated_names())}

    def _stated_names(self) -> Iterator[str]:
        return filter(None, (text(self.aspect.value, path) for path in self.kind.name_paths))


class DefinitionVersion(NamedTuple):
    """`content` is as `Kind.content` gives it, and `time` is in epoch milliseconds.

    One with no version stands for edits that are no longer kept.
    """

    version: int | None
    content: Json
    actor: str | None = None
    time: int | None = None
    commit: str | None = None

    @property
    def label(self) -> str:
        if self.commit:
            return "an uncommitted edit" if self.commit == UNCOMMITTED else f"commit {self.commit[:7]}"
        return f"version {self.version or 'unknown'}"


class LookBack(NamedTuple):
    """How far back edits are judged without a baseline, or with `--since`, which `is_given`. In milliseconds."""

    start: int
    length: int
    is_given: bool

    @classmethod
    def of(cls, since: str | datetime | None, usual: str, now: datetime) -> "LookBack":
        start = milliseconds(usual if since is None else since, now) or 0
        return cls(start, (milliseconds(now, now) or 0) - start, since is not None)

    @property
    def since(self) -> int | None:
        return self.start if self.is_given else None

    def start_for(self, accepted: DefinitionVersion | None) -> int:
        if not (accepted and accepted.time):
            return self.start
        return max(accepted.time, self.start) if self.is_given else accepted.time


class VersionHistory(NamedTuple):
    """From the baseline to the present. `lost`: the true baseline is no longer kept. `narrowed`: it was passed over."""

    revisions: list[DefinitionVersion]
    lost: bool = False
    narrowed: bool = False


def find_definitions(
    catalog: Catalog, names: Sequence[str] = (), *, one_each: bool = False, optional: Collection[str] = ()
) -> list[Definition]:
    """Those with these names or URNs, or all. With `one_each`, a name that several have is an error.

    So is a name that none has, unless it is `optional`.
    """
    by_urn_alone = names and all(map(urns.is_urn, names))
    wanted = list(names) if by_urn_alone else [urn for type_ in KINDS for urn in catalog.search(type_)]
    stored = catalog.read(wanted, [kind.aspect for kind in KINDS.values()] + ["status"])
    known = [
        Definition(urn, aspects[kind.aspect])
        for urn, aspects in sorted(stored.items())
        if (kind := KINDS.get(urns.type_of(urn))) and kind.aspect in aspects
        if not ("status" in aspects and aspects["status"].value.get("removed"))
    ]
    if not names:
        return known
    names = [name for name in names if name not in optional or any(_is_called(each, name) for each in known)]
    return list({found.urn: found for name in names for found in _named(name, known, one_each)}.values())


def _is_called(definition: Definition, name: str) -> bool:
    return name == definition.urn or name.strip().casefold() in definition.aliases


def _named(name: str, known: list[Definition], one_each: bool) -> list[Definition]:
    found = [each for each in known if _is_called(each, name)]
    if not found:
        hint = did_you_mean(name, [each.name for each in known]) or "Give its name as the catalog shows it, or its URN."
        raise InputError(f"The catalog has no term, property or contract {name}.", hint)
    if one_each and len(found) > 1:
        raise InputError(
            f"{len(found)} definitions are called {name}.",
            f"Give one URN: {listing((each.urn for each in found), 5, 'or')}.",
        )
    return found


def read_accepted(catalog: Catalog, urns: Collection[str]) -> dict[str, DefinitionVersion]:
    """The time of each is when it was accepted."""
    return {
        urn: DefinitionVersion(value["version"], value["content"], time=_epoch(read_time(value.get("accepted_at"))))
        for urn, (value, _) in read_records(catalog, ACCEPTED, urns).items()
        if value
    }


def _epoch(moment: datetime | None) -> int | None:
    return (moment - _EPOCH) // timedelta(milliseconds=1) if moment else None


def read_timelines(
    catalog: Catalog,
    definitions: Collection[Definition],
    accepted: Mapping[str, DefinitionVersion],
    since: int | None = None,
) -> dict[str, VersionHistory]:
    """The baseline is the accepted revision, else the oldest kept, or the one in force at `since` if that is later."""

    def far_enough(urn: str, version: Aspect) -> bool:
        is_accepted = urn in accepted and KINDS[urns.type_of(urn)].content(version.value) == accepted[urn].content
        return is_accepted or _in_force(version.time, since)

    timelines: dict[str, VersionHistory] = {}
    for type_, kind in KINDS.items():
        if not (wanted := [definition.urn for definition in definitions if definition.type == type_]):
            continue
        if type_ == CONTRACT:
            histories = contract_histories(catalog, wanted)
        else:
            histories = read_histories(catalog, wanted, kind.aspect, far_enough)
        timelines |= {urn: _timeline(kind, history, accepted.get(urn), since) for urn, history in histories.items()}
    return timelines


def _in_force(time: int | None, since: int | None) -> bool:
    return since is not None and time is not None and time <= since


def _timeline(
    kind: DefinitionKind, history: History, accepted: DefinitionVersion | None, since: int | None
) -> VersionHistory:
    revisions = [
        DefinitionVersion(each.version or 1, kind.content(each.value), each.actor, each.time)
        for each in history.versions
    ]
    for at in reversed(range(len(revisions))):
        if accepted and revisions[at].content == accepted.content:
            return VersionHistory(revisions[at:])
        if _in_force(revisions[at].time, since):
            return VersionHistory(revisions[at:], narrowed=accepted is not None or revisions[at].version != 1)
    # An acknowledgement holds the words that it accepted, so it outlasts retention.
    if accepted is None:
        return VersionHistory(revisions, lost=history.lost)
    unseen = [DefinitionVersion(None, revisions[0].content)] if history.lost else []
    return VersionHistory([accepted, *unseen, *revisions])


def milliseconds(since: str | datetime | None, now: datetime) -> int | None:
    """A time, or a duration before now, as the catalog counts time. One with no zone is in UTC."""
    if since is None:
        return None
    now = now.replace(tzinfo=now.tzinfo or UTC)
    since = time_option(since, now)
    if since > now + _AHEAD_OF_UTC:
        raise ConfigError(f"{since:%Y-%m-%d} is in the future, so no edit would be judged.", "Give an earlier time.")
    return _epoch(since)


def time_of(time: int | None) -> str | None:
    """In ISO 8601. Connectors write 0 for a time that they do not know."""
    return (_EPOCH + timedelta(milliseconds=time)).isoformat(timespec="seconds") if time and 0 < time < 10**14 else None
