"""What `catalog load --code` keeps of the ML code in other repositories.

It is one record, apart from every entity, so that it erases nothing that a registry says of the same models.
"""

from collections.abc import Collection, Mapping
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from downwind.catalog import Catalog, Proposal
from downwind.catalog.code import StoredCode
from downwind.catalog.records import read_records, record_proposal
from downwind.errors import CatalogError
from downwind.mlcode import Code, Site
from downwind.support.dotted_names import tail
from downwind.support.secrets import redact
from downwind.support.urns import name_of

Record = TypeVar("Record")

_KIND, _KEY, _FORMAT = "code", "all", 1


def stored_code(catalog: Catalog) -> dict[str, Code]:
    """By the name of the folder that it was read from."""
    return _as(dict[str, Code], _read(catalog)[0])


def code_proposals(catalog: Catalog, origin: str, code: Code) -> list[Proposal]:
    """Replace what was stored for this origin. Nothing, if it is the same."""
    stored, version = _read(catalog)
    updated = stored | {origin: _as(StoredCode, _storable(code, table_tails(catalog)))}
    if updated == stored:
        return []
    return [record_proposal(_KIND, _KEY, {"format": _FORMAT, "origins": msgspec.to_builtins(updated)}, version)]


def table_tails(catalog: Catalog) -> set[str]:
    """The last part of each table's name. Mentions are held against this list, so that no password is sent."""
    return {tail(name_of(urn)) for urn in catalog.search("dataset")}


def _read(catalog: Catalog) -> tuple[dict[str, StoredCode], int | None]:
    value, version = read_records(catalog, _KIND, [_KEY])[_KEY]
    if value and value.get("format") != _FORMAT:
        raise CatalogError("A newer downwind loaded the ML code in this catalog.", "Upgrade downwind.")
    try:
        return msgspec.convert(value.get("origins", {}), dict[str, StoredCode]), version
    except msgspec.ValidationError as error:
        raise CatalogError(f"The record of ML code is damaged: {error}.", "Delete it, and load again.") from error


def _as(kind: type[Record], value: object) -> Record:
    """Field by field, by name. A working field that is renamed must be mapped here, or the tests of releases fail."""
    return msgspec.convert(msgspec.to_builtins(value), kind)


def _storable(code: Code, tails: Collection[str]) -> Code:
    def known(mentions: Mapping[str, Site]) -> dict[str, Site]:
        return {name: site for name, site in mentions.items() if tail(name) in tails}

    models = (
        replace(
            model,
            mentions=known(model.mentions),
            reads=tuple(replace(read, query=read.query and redact(read.query)) for read in model.reads),
        )
        for model in code.models
    )
    unread = (replace(file, mentions=file.mentions and known(file.mentions)) for file in code.unread)
    return Code(tuple(models), tuple(unread))
