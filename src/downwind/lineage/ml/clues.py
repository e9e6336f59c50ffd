"""The table names that a reading suggests, the strongest first."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from downwind.lineage.ml.readings import Reading
from downwind.support.regexes import regex

_FORMATS = r"arrow|avro|bz2|csv|delta|feather|gz|h5|jsonl?|libsvm|ndjson|np[yz]|orc|parquet|pkl|pq|snappy|tsv|txt|zst"
# SageMaker's connector writes `orders.csv` as `orders_csv`.
_EXTENSIONS = regex(rf"(?:[._](?:{_FORMATS}|tfrecords?|xlsx?|zip))+$")
_DATE = regex(r"[_-]?(?:19|20)\d\d[_-]?[01]\d(?:[_-]?[0-3]\d)?(?:[t_-]?\d{4,6}z?)?$")
# Parts of a path that say which piece of a dataset a file is, and not which dataset.
_PIECE = regex(r"|.*[=*].*|v?[\d_-]+|(?:part|data)[_-][\d_-].*|data|latest|train(?:ing)?|test|val(?:idation)?|eval")
_NAME = regex(r"[^\s/\\]+")


class Clue(NamedTuple):
    """A `remnant` is the end of a longer name that fits no table, as when it was logged in another schema."""

    name: str
    kind: Literal["name", "stem", "remnant"]


def clues(reading: Reading) -> list[Clue]:
    if table := reading.source.table:
        table = table.replace(":", ".") if table.count(":") == 1 else table  # BigQuery's `project:dataset.table`
        return [Clue(table, "name"), *([Clue(table.rpartition(".")[2], "remnant")] if "." in table else [])]
    is_file = reading.stated is not None and reading.source.path is not None
    found = [*_from(reading.source.path or "", is_file), *_from(reading.name, is_file=False)]
    return list(dict.fromkeys(found))


def _from(written: str, is_file: bool) -> Iterator[Clue]:
    """MLflow calls any string a local file, so a path may well be a table's name."""
    bare = _EXTENSIONS.sub("", written.lower())
    if _NAME.fullmatch(written) and not is_file and not (bare != written.lower() and written[len(bare)] == "."):
        yield Clue(written, "name")
        if "." in written:
            yield Clue(written.rpartition(".")[2], "remnant")
        return
    # Feast's connector writes each slash as a dot.
    parts = re.split(r"[/\\.]", bare)
    while parts and _PIECE.fullmatch(parts[-1]):
        parts.pop()
    for stem in dict.fromkeys([parts[-1], _DATE.sub("", parts[-1])] if parts else []):
        name = re.sub(r"[\s-]+", "_", stem)
        if name and len(parts) > 1 and parts[-2]:
            yield Clue(f"{parts[-2]}.{name}", "stem")
        if name:
            yield Clue(name, "stem")
