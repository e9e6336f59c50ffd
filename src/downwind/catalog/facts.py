"""What the importers learn that DataHub's aspects have no place for, or that a connector would erase.

A connector replaces each aspect that it writes, whole. So these facts are kept as records beside the entity, keyed by
its URN. They are what the source said, not what downwind concluded, so a later release can conclude more.

This is a stored format. Add optional fields freely; never rename one or change what it means.

Each record is the aspect `platformResourceInfo` of `urn:li:platformResource:downwind-KIND-HASH`, where `HASH` is the
digest of the entity's URN. Its blob is JSON with `"format": 1`. Empty fields are left out, and unknown ones are
ignored.

- `model`. Entity: A model version. Fields: `aliases`, `stage`, `inputs` (`name`, `context`, `source`, `columns`),
  `signature`, `outputs`, `hints` (tags and parameters about data), `feast_project`, `feast_features`, `script`,
  `commit`.
- `view`. Entity: A feature table. Fields: `sources`, `columns` (feature to source column), `keys`, `derived_from`,
  `services`, `served_as` (by service, `alias:feature`), `holds_labels`, `materialized_until`.
- `table`. Entity: A dbt node. Fields: `properties`: `loaded_at_field`, `freshness_filter`, `freshness_warn_after`,
  `freshness_error_after`.

A source has `platform` and one of `table`, `path` and `query`. A column has `name` and `type`.

`catalog load --code` stores one more record, of the kind `code` and with the key `all`. Its `origins` hold, by the name
of the folder that was read, the `models` and the `unread` files. `catalog/code.py` lists their fields.
"""

from collections.abc import Collection
from typing import ClassVar, TypeVar

import msgspec
from msgspec import Struct

from downwind.catalog import Catalog, Proposal
from downwind.catalog.records import read_records, record_proposal
from downwind.errors import CatalogError
from downwind.support.regexes import regex

FORMAT = 1

_HELD_OUT = regex(r"(?<![a-z])(?:eval|test|val(?:id|\b)|hold|held)")


class _Part(Struct, frozen=True, omit_defaults=True):
    pass


class DataSource(_Part, frozen=True):
    """Where data was read from: a dotted table name, a file path or URL, or a query."""

    platform: str | None = None
    table: str | None = None
    path: str | None = None
    query: str | None = None


class LoggedColumn(_Part, frozen=True):
    """A tensor has no name."""

    name: str = ""
    type: str = ""


class LoggedInput(_Part, frozen=True):
    """A dataset that a run logged. `context` is the run's word for its use, such as `training` or `eval`."""

    name: str
    context: str = ""
    source: DataSource = DataSource()
    columns: tuple[LoggedColumn, ...] = ()


class Facts(_Part, frozen=True):
    kind: ClassVar[str]


class ModelFacts(Facts, frozen=True):
    """Of a model version. `hints` are the tags and parameters that may name its data or its label.

    `feast_features` are `view:feature`, or `view:*` where only the view is known. `script` is the file that
    the run was started from, as the machine that ran it spelled the path, and `commit` the revision that it was at.
    """

    kind = "model"

    aliases: tuple[str, ...] = ()
    stage: str | None = None
    inputs: tuple[LoggedInput, ...] = ()
    signature: tuple[LoggedColumn, ...] = ()
    outputs: tuple[LoggedColumn, ...] = ()
    hints: dict[str, str] = {}
    feast_project: str | None = None
    feast_features: tuple[str, ...] = ()
    script: str | None = None
    commit: str | None = None


class ViewFacts(Facts, frozen=True):
    """Of a feature view.

    `columns` gives the source column of each feature that is a plain copy of one. `keys` are the source columns that
    pick a row. `derived_from` gives, by view, the features that this one is computed from; none listed means all.
    `services` gives, by feature service, the features of this view that it serves. Where a service renames the
    view, `served_as` lists them again as `name:feature`, once for each name. A label view `holds_labels`.
    `materialized_until` is the latest time up to which the online store was given rows.
    """

    kind = "view"

    sources: tuple[DataSource, ...] = ()
    columns: dict[str, str] = {}
    keys: tuple[str, ...] = ()
    derived_from: dict[str, tuple[str, ...]] = {}
    services: dict[str, tuple[str, ...]] = {}
    served_as: dict[str, tuple[str, ...]] = {}
    holds_labels: bool = False
    materialized_until: str | None = None


class TableFacts(Facts, frozen=True):
    """Of a dbt node: the custom properties that DataHub's dbt connector does not write."""

    kind = "table"

    properties: dict[str, str] = {}


F = TypeVar("F", bound=Facts)


def is_held_out(context: str) -> bool:
    """Whether a run's word for an input says that the model was only tested on it."""
    return "train" not in context.lower() and _HELD_OUT.search(context.lower()) is not None


def facts_proposal(urn: str, facts: Facts) -> Proposal:
    return record_proposal(facts.kind, urn, {"format": FORMAT, **msgspec.to_builtins(facts)})


def read_facts(catalog: Catalog, kind: type[F], urns: Collection[str]) -> dict[str, F]:
    """The facts of those entities that have any, in one read."""
    found = {}
    for urn, (value, _) in read_records(catalog, kind.kind, urns).items():
        if not value:
            continue
        if value.get("format") != FORMAT:
            raise CatalogError(f"A newer downwind imported {urn}.", "Upgrade downwind, or load its source again.")
        try:
            found[urn] = msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            raise CatalogError(f"The record of {urn} is damaged: {error}.", "Load its source again.") from error
    return found
