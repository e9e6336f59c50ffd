"""DataHub's business glossary YAML, under the URNs that its `datahub-business-glossary` source gives by default."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from downwind.catalog import Json, Proposal
from downwind.errors import InputError
from downwind.importers.aspects import present
from downwind.repository.files import UnreadableError
from downwind.repository.yamls import load
from downwind.support.files import read_text

_HINT = "YAML is read as a glossary: `version: 1`, then `nodes` or `terms` with a `name` and a `description`."
_RELATIONS = {
    "inherits": "isRelatedTerms",
    "contains": "hasRelatedTerms",
    "values": "values",
    "related_terms": "relatedTerms",
}


class _Owners(Struct):
    type: str = "DEVELOPER"
    typeUrn: str | None = None  # noqa: N815
    users: list[str] | None = None
    groups: list[str] | None = None


class _Entry(Struct, kw_only=True):
    name: str
    description: str
    id: str | None = None
    owners: _Owners | list[_Owners] | None = None
    custom_properties: dict[str, str | int | float | bool] | None = None


class _Term(_Entry):
    term_source: str | None = None
    source_ref: str | None = None
    source_url: str | None = None
    inherits: list[str] | None = None
    contains: list[str] | None = None
    values: list[str] | None = None
    related_terms: list[str] | None = None


class _Node(_Entry):
    terms: list[_Term] | None = None
    nodes: "list[_Node] | None" = None


class _Glossary(Struct):
    version: str | int
    source: str | None = None
    url: str | None = None
    source_type: str = "INTERNAL"
    owners: _Owners | list[_Owners] | None = None
    terms: list[_Term] | None = None
    nodes: list[_Node] | None = None


class _Placed(Struct):
    entry: _Node | _Term
    path: str
    urn: str
    parent: str | None
    owners: _Owners | list[_Owners] | None


def read_glossary(file: Path) -> Iterator[Proposal]:
    """Links to documents and domains are left out."""
    try:
        glossary = msgspec.convert(load(read_text(file), str(file)), _Glossary)
    except UnreadableError as error:
        raise InputError(error.message, "Correct the file.") from None
    except msgspec.ValidationError as error:
        raise InputError(f"{file} is not a business glossary: {error}.", _HINT) from None
    placed = list(_walk(glossary, "", None, glossary.owners))
    if str(glossary.version) != "1" or not placed:
        raise InputError(f"{file} is not a business glossary of version 1 with a term in it.", _HINT)
    terms = {each.path: each.urn for each in placed if isinstance(each.entry, _Term)}
    for each in placed:
        entry = each.entry
        custom = {key: str(value) for key, value in (entry.custom_properties or {}).items()}
        info = {
            "name": entry.name,
            "definition": entry.description,
            "parentNode": each.parent,
            "customProperties": custom,
        }
        if isinstance(entry, _Term):
            yield from _term(each.urn, entry, info, glossary, terms)
        else:
            yield Proposal(each.urn, "glossaryNodeInfo", present(info))
        yield Proposal(each.urn, "ownership", {"owners": list(_owners(each.owners))})


def _walk(
    holder: _Glossary | _Node, above: str, parent: str | None, owners: _Owners | list[_Owners] | None
) -> Iterator[_Placed]:
    entries: list[_Node | _Term] = [*(holder.nodes or ()), *(holder.terms or ())]
    for entry in entries:
        path, is_node = above + entry.name, isinstance(entry, _Node)
        urn = _urn("glossaryNode" if is_node else "glossaryTerm", path, entry.id)
        yield _Placed(entry, path, urn, parent, entry.owners or owners)
        if isinstance(entry, _Node):
            yield from _walk(entry, f"{path}.", urn, entry.owners or owners)


def _term(urn: str, term: _Term, info: Json, glossary: _Glossary, terms: dict[str, str]) -> Iterator[Proposal]:
    source = {
        "termSource": term.term_source or glossary.source_type,
        "sourceRef": term.source_ref or glossary.source,
        "sourceUrl": term.source_url or glossary.url,
    }
    yield Proposal(urn, "glossaryTermInfo", present(info | source))
    related = {
        field: [terms.get(path) or _urn("glossaryTerm", path, None) for path in paths]
        for key, field in _RELATIONS.items()
        if (paths := getattr(term, key)) is not None
    }
    if related:
        yield Proposal(urn, "glossaryRelatedTerms", related)


def _urn(type_: str, path: str, stated: str | None) -> str:
    prefix = f"urn:li:{type_}:"
    if stated:
        return prefix + stated.removeprefix(prefix)
    cleaned = re.sub(r"([-.])\1+", r"\1", re.sub(r"[^a-zA-Z0-9.-]", "", path.replace(" ", "-"))).strip("-.")
    if path.isascii() and cleaned:
        return prefix + cleaned
    key = json.dumps({"path": path}, separators=(",", ":"))
    return prefix + hashlib.md5(key.encode(), usedforsecurity=False).hexdigest()


def _owners(stated: _Owners | list[_Owners] | None) -> Iterator[Json]:
    for group in stated if isinstance(stated, list) else filter(None, [stated]):
        is_custom = group.type.startswith("urn:li:ownershipType:")
        role = {
            "type": "CUSTOM" if is_custom else group.type.upper(),
            "typeUrn": group.typeUrn or (group.type if is_custom else None),
        }
        for kind, names in (("corpuser", group.users), ("corpGroup", group.groups)):
            for name in names or ():
                yield present({"owner": name if name.startswith("urn:li:corp") else f"urn:li:{kind}:{name}", **role})
