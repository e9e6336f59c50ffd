"""Finds the real table behind each reading, from evidence. Between two candidates it does not choose.

These are the confidences, by what a run's input or a feature's source does:

- Gives a table's full name, or is a query on a qualified name; or the run asked Feast for the feature: 0.95.
- Gives a name or file stem that fits one table, which has all the logged columns: 0.9.
- Gives a tail of a name that fits one table: 0.8.
- Is a file whose stem fits one table, after dropping extensions, dates, partitions and parts such as `train`: 0.7.
- Has the same columns as one table: at least 3, not counting the table's `_loader` columns: 0.7.
- Has at least 4 columns that are more than half of just one table, or of one Feast view with its source: 0.6.
- Names a table in a schema that the catalog lacks, and one table has that last name and those columns: 0.6.
- Is not logged, or only as autolog's `dataset`, but a tag or parameter such as `training_table` names a table: 0.6.

If several tables fit, the one in the input's own environment is preferred. Failing that, downwind takes the only one
that another version of the model was trained on, or the only one that has most of a view's features, at 0.6. If there
is still a tie, nothing is linked. `doctor` then lists the candidates, and a check that reaches one of them has a gap if
the model may be live.

Some evidence is too weak to use. A parameter is not taken for training data if its name has a whole word such as
`output`, `predictions` or `log`. A few column names in common link nothing. A one-word name links nothing if its table
has a quarter or less of the logged columns.
"""

from collections.abc import Collection, Iterable, Mapping

from downwind.lineage.assets import Asset, Assets
from downwind.lineage.ml import column_sets, statements
from downwind.lineage.ml.clues import Clue, clues
from downwind.lineage.ml.readings import FILE_PLATFORMS, Match, Reading, Resolution, fits_guess, is_table, lowered
from downwind.lineage.names import Names, prefer
from downwind.support.urns import environment_of, is_urn, name_of, platform_of
from downwind.support.words import listing

# How far each kind of evidence is trusted. These rank the kinds; they are not measured rates.
FULL_NAME = 0.95
NAME_AND_COLUMNS = 0.9
NAME_TAIL = 0.8
FILE_STEM = 0.7
EQUAL_COLUMNS = 0.7
WEAK = 0.6

_STREAMS = frozenset({"kafka", "kinesis", "pulsar", "request"})


class Matcher:
    """Each method takes a whole batch, and makes the same few requests whatever its size."""

    def __init__(self, assets: Assets, names: Names) -> None:
        self._assets = assets
        self._names = names

    def by_name(self, readings: Collection[Reading]) -> dict[Reading, Resolution]:
        self._assets.get(urn for r in readings if r.stated for urn in self._behind(r.stated))
        stated = {reading: self._stated(reading) for reading in readings}
        unknown = [r for r in stated if not stated[r] or (r.source.path and r.stated)]
        queried = {r: statements.tables_in(r.source) for r in unknown if r.source.query}
        suggested = {r: clues(r) for r in unknown if r not in queried}
        wanted = {clue.name for found in suggested.values() for clue in found}.union(*queried.values())
        named = {
            name: [table for table in found if is_table(table, self._assets)]
            for name, found in tables_named(wanted, self._names).items()
        }
        resolved = {reading: Resolution(matches) for reading, matches in stated.items()}
        for reading in unknown:
            if reading in queried:
                resolved[reading] = _by_query(reading, {name: named[name] for name in queried[reading]})
            else:
                found = _by_clues(reading, suggested[reading], named)
                resolved[reading] = Resolution(stated[reading] + found.matches) if stated[reading] else found
        return resolved

    def by_columns(self, readings: Collection[Reading]) -> dict[Reading, Resolution]:
        """Only for those that some table fits."""
        fitting = column_sets.tables_with({r.column_names for r in readings}, self._assets, self._names)
        return {r: _by_columns(r, fitting[r.column_names]) for r in readings if fitting[r.column_names]}

    def _stated(self, reading: Reading) -> tuple[Match, ...]:
        if reading.stated is None:
            return ()
        tables = self._assets.live(self._behind(reading.stated) or reading.stated.urns)
        return tuple(Match(table) for table in tables if is_table(table, self._assets))

    def _behind(self, dataset: Asset) -> list[str]:
        """What a name-only dataset is a copy of, where its connector was told the platform."""
        return [] if is_table(dataset, self._assets) else dataset.neighbours("upstream")


def tables_named(written: Collection[str], names: Names) -> dict[str, list[Asset]]:
    """As `Names` has it, or failing that among the tables of which only the end of the name is known."""
    ends = {name: name.rpartition(".")[2] for name in written if not is_urn(name)}
    found = names.tables(sorted({*written, *ends.values()}))
    return {
        name: found[name] or [t for t in found.get(ends.get(name, ""), ()) if fits_guess(name, t)] for name in written
    }


def settled(found: Resolution, fitting: Collection[Asset], why: str) -> Resolution:
    """The one candidate that further evidence fits, if it fits only one."""
    match [table for table in found.candidates if table in fitting]:
        case [table]:
            return Resolution((Match(table, f"{found.problem}, and only {name_of(table.urn)} {why}", WEAK),))
    return found


def _by_clues(reading: Reading, suggested: Iterable[Clue], named: Mapping[str, list[Asset]]) -> Resolution:
    for clue in suggested:
        tables = [table for table in named[clue.name] if _could_be(reading, clue, table)]
        tables = prefer(tables, lambda table: _confirms(reading, table))
        tables = prefer(tables, lambda table: reading.source.platform in map(platform_of, table.urns))
        tables = _in_its_environment(reading, tables)
        if len(tables) == 1:
            return Resolution((_named(reading, clue, tables[0]),))
        if tables:
            return _ambiguous(reading, tables)
    return Resolution(problem=f"{reading.label} matches no table")


def _could_be(reading: Reading, clue: Clue, table: Asset) -> bool:
    platform, logged = reading.source.platform, reading.column_names
    if platform in _STREAMS and table.platform != platform:
        return False
    if reading.stated and (table is reading.stated or reading.stated.urn in table.neighbours("upstream")):
        return False  # the table is loaded from the file, not exported to it
    if clue.kind == "remnant":
        return _confirms(reading, table)
    if "." in clue.name or not table.columns or len(logged) < 2:
        return True
    # One word can be a coincidence, and is one if the columns have next to nothing in common.
    return 4 * len(logged & lowered(table.columns)) > len(logged)


def _in_its_environment(reading: Reading, tables: list[Asset]) -> list[Asset]:
    stated = reading.stated
    return prefer(tables, lambda table: environment_of(table.urn) == environment_of(stated.urn)) if stated else tables


def _confirms(reading: Reading, table: Asset) -> bool:
    return len(reading.column_names) > 1 and reading.column_names <= lowered(table.columns)


def _named(reading: Reading, clue: Clue, table: Asset) -> Match:
    full = name_of(table.urn)
    is_full = clue.name.count(".") >= 2 or ("." in clue.name and clue.name.lower() == full.lower())
    if clue.kind == "name" and is_full and not fits_guess(clue.name, table):
        return Match(table, f"{reading.label} gives the full name of the table", FULL_NAME)
    if clue.kind == "remnant":
        return Match(table, f"{reading.label} has the last name and the columns of {full}", WEAK)
    how, confidence = (
        ("is a file named after", FILE_STEM) if clue.kind == "stem" else ("gives a name that fits only", NAME_TAIL)
    )
    if _confirms(reading, table):
        return Match(table, f"{reading.label} {how} {full}, which has all its columns", NAME_AND_COLUMNS)
    return Match(table, f"{reading.label} {how} {full}", confidence)


def _by_query(reading: Reading, named: Mapping[str, list[Asset]]) -> Resolution:
    tables = {name: found[0] for name, found in named.items() if len(found) == 1}
    query = statements.follow(reading.source, tables)
    matches = tuple(
        Match(table, f"{reading.label} is a query on {name}", FULL_NAME if "." in name else NAME_TAIL, query)
        for name, table in sorted(tables.items())
    )
    if not named:
        return Resolution(problem=f"{reading.label} is a query that names no table, or does not parse")
    if missing := sorted(named.keys() - tables.keys()):
        return Resolution(matches, f"{reading.label} is a query on {listing(missing)}, which fits no one table")
    return Resolution(matches)


def _by_columns(reading: Reading, tables: list[Asset]) -> Resolution:
    tables = prefer(tables, lambda table: (table.platform or "").lower() not in FILE_PLATFORMS)
    tables = _in_its_environment(reading, tables)
    if len(tables) > 1:
        return _ambiguous(reading, tables)
    full, number = name_of(tables[0].urn), len(reading.column_names)
    if column_sets.is_equal(reading.column_names, lowered(tables[0].columns)):
        return Resolution(
            (Match(tables[0], f"{reading.label} has the same {number} columns as {full}", EQUAL_COLUMNS),)
        )
    return Resolution((Match(tables[0], f"only {full} has all {number} columns of {reading.label}", WEAK),))


def _ambiguous(reading: Reading, tables: list[Asset]) -> Resolution:
    spelled = listing((name_of(table.urn) for table in tables), conjunction="or")
    return Resolution(problem=f"{reading.label} could be {spelled}", candidates=tuple(tables))
