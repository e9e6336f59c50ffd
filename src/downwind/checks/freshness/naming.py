"""What a column's name suggests. A name only orders the candidates: their values have the last word."""

import re
from enum import IntEnum


class ColumnRole(IntEnum):
    """What a time column records, from the most telling to the least."""

    EVENT = 0
    CHANGE = 1
    LOAD = 2
    OTHER = 3


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_ROLES = {
    ColumnRole.OTHER: _words(
        "birth birthday birthdate born dob due deadline expiry expires expire expired expiration expected estimated"
        " eta promised planned scheduled maturity renewal renews next until thru deleted"
    ),
    ColumnRole.LOAD: _words(
        "load loaded ingest ingested ingestion sync synced extract extracted import imported insert inserted refresh"
        " refreshed emitted batch batched etl elt dw dwh dbt fivetran airbyte sdc"
    ),
    ColumnRole.CHANGE: _words("update updated modified modification modstamp changed edited"),
}
_TIME = _words("at on date datetime time timestamp ts dt day hour week month quarter epoch created occurred")
_ID = _words("id key code uuid guid sk pk number no")
_KEY = _words("id key code number no num sk pk fk year quarter month week weekday day dow hour version rank is")
_PERSONAL = _words(
    "email mail phone telephone msisdn address addr street ip ssn passport iban password secret token username surname"
    " firstname lastname fullname dob birthday birthdate"
)
_PEOPLE = _words(
    "first last middle full given family user customer client patient employee contact person driver household member"
    " account"
)
# These make the column one about the thing, as in `email_status`.
_KINDS = _words("type kind status state category provider country region city verified count")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def role_of(name: str) -> ColumnRole:
    words = words_of(name)
    if words[-1:] == ["to"]:  # the open end of a range
        return ColumnRole.OTHER
    return next((role for role, hints in _ROLES.items() if not hints.isdisjoint(words)), ColumnRole.EVENT)


def sounds_like_time(name: str) -> bool:
    """By its last word, or a first that leaves no doubt: `on_hand` and `day_rate` are not times."""
    words = words_of(name)
    return not _TIME.isdisjoint(words[-1:]) or not {"date", "datetime", "timestamp"}.isdisjoint(words)


def sounds_personal(name: str) -> bool:
    words = words_of(name)
    is_a_name = (words[-1:] == ["name"] or sounds_like_id(name)) and not _PEOPLE.isdisjoint(words[-2:])
    return is_a_name or (not _PERSONAL.isdisjoint(words) and _KINDS.isdisjoint(words[-1:]))


def sounds_like_id(name: str) -> bool:
    return not _ID.isdisjoint(words_of(name)[-1:])


def is_id_of(column: str, table: str) -> bool:
    """As `id` and `line_id` are of `till_lines`, and `till_id` is not."""
    *thing, last = words_of(column) or [""]
    noun = "".join(words_of(table)[-1:])
    return last in _ID and (not thing or noun in (thing[-1], f"{thing[-1]}s", f"{thing[-1]}es", f"{thing[-1][:-1]}ies"))


def sounds_like_key(name: str) -> bool:
    """A number that labels a row and does not measure it."""
    words = words_of(name)
    return not _KEY.isdisjoint(words[-1:]) or words[:1] == ["is"] or ("of" in words and words[0] in _KEY)
