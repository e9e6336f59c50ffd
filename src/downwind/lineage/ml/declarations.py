"""`[models.NAME]` in the settings: finds the models and tables that it names, and reports what it does not find."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import asdict, replace

from downwind.config import CONFIG_NAME
from downwind.config.settings import ModelSettings
from downwind.lineage.assets import Assets
from downwind.lineage.ml.deployment import deployment_of
from downwind.lineage.ml.matching import tables_named
from downwind.lineage.ml.profiles import Profile, newest, unregistered
from downwind.lineage.ml.readings import Match, has_column, is_table
from downwind.lineage.names import Names, ambiguous, prefer
from downwind.report import Gap
from downwind.support.urns import name_of
from downwind.support.words import did_you_mean, listing

EVIDENCE = f"declared in {CONFIG_NAME}"


def declared_tables(settings: ModelSettings) -> tuple[str, ...]:
    return tuple(name for names in settings.tables for name in names)


def declare(settings: Mapping[str, ModelSettings], profiles: Sequence[Profile]) -> dict[Profile, ModelSettings]:
    """All that `[models]` says of each that it names.

    Patterns come first, then the name of a model, then that of a version, so that the more exact has the last word.
    """
    found: dict[Profile, ModelSettings] = {}
    exact = {name for profile in profiles for name in profile.own_names}
    for key in sorted(settings, key=lambda key: ("*" not in key, key.lower() in exact)):
        named = [profile for profile in profiles if profile.fit(key)]
        live = _live(named) if settings[key].deployed else named
        for profile in named:
            own = settings[key] if profile in live else replace(settings[key], deployed=None)
            stated = {name: value for name, value in asdict(own).items() if value not in (None, ())}
            found[profile] = replace(found.get(profile, ModelSettings()), **stated)
    return found


class Declarations:
    def __init__(self, settings: Mapping[str, ModelSettings], assets: Assets, names: Names) -> None:
        self._settings, self._assets = settings, assets
        self._unmatched = dict(settings)
        written = {name for each in settings.values() for name in declared_tables(each)}
        self._tables = {
            name: prefer(found, lambda table: is_table(table, assets))
            for name, found in tables_named(written, names).items()
        }
        self.gaps = [gap for key, each in settings.items() for gap in self._check(key, each)]
        self.notes: list[str] = []

    def apply(self, profiles: Sequence[Profile]) -> None:
        for profile, settings in declare(self._settings, profiles).items():
            profile.declared = settings
        for key in self._settings:
            if any(profile.fit(key) for profile in profiles):
                self._unmatched.pop(key, None)

    def unregistered(self, known: Sequence[Profile]) -> list[Profile]:
        """A model for each declaration that gives tables and names no known model."""
        made = []
        for key, settings in list(self._unmatched.items()):
            if (settings.training_tables or settings.serving_tables) and "*" not in key:
                made.append(unregistered(self._assets, "downwind", key))
                if known:
                    self.notes.append(
                        f"{_unknown(key)}, so it is taken as a model of its own. {_near(key, known)}".strip()
                    )
        return made

    def report_unmatched(self, known: Sequence[Profile]) -> None:
        """With no catalog, that is expected of a declaration about one of its models, so it is only a note."""
        for key, settings in self._unmatched.items():
            if settings.ignore or not self._assets.catalog:
                self.notes.append(f"{_unknown(key)}. {_near(key, known)}".strip())
            else:
                hint = _near(key, known) or "Correct the name, or give the model's tables."
                self.gaps.append(Gap(f"models.{key}", f"{_unknown(key)}.", hint))

    def matches(self, names: Iterable[str]) -> list[Match]:
        return [Match(self._tables[name][0], EVIDENCE) for name in names if len(self._tables[name]) == 1]

    def _check(self, key: str, settings: ModelSettings) -> Iterable[Gap]:
        if settings.ignore:
            return
        written = (*settings.training_tables, *settings.serving_tables)
        for name in declared_tables(settings):
            if not self._tables[name]:
                reason = f"{CONFIG_NAME} links it to {name}, and no table has that name."
                yield Gap(f"models.{key}", reason, "Correct the name, or load the table into the catalog.")
            elif len(self._tables[name]) > 1:
                yield ambiguous(name, self._tables[name])
        tables = [match.table for match in self.matches(written)]
        if tables and len(tables) == len(written) and all(table.columns for table in tables):
            # The label is in training data only, so it can be looked for only where that is declared.
            label = [settings.label] if settings.label and settings.training_tables else []
            for column in (*settings.columns, *label):
                if not any(has_column(table, table.column(column)) for table in tables):
                    where = listing(dict.fromkeys(name_of(table.urn) for table in tables), conjunction="or")
                    hint = did_you_mean(column, (c for table in tables for c in table.columns)) or "Correct the name."
                    yield Gap(
                        f"models.{key}", f"{CONFIG_NAME} names the column {column}, which is not in {where}.", hint
                    )


def _live(named: list[Profile]) -> list[Profile]:
    """`deployed = true` of a model means its marked versions, or else its newest, and not every one there has been."""
    families: dict[int, list[Profile]] = {}
    for profile in named:
        families.setdefault(id(profile.family), []).append(profile)
    return [
        live
        for versions in families.values()
        for live in [version for version in versions if deployment_of(version).deployed] or [newest(versions)]
    ]


def _unknown(key: str) -> str:
    return f"[models.{key}] in {CONFIG_NAME} matches no known model"


def _near(key: str, known: Sequence[Profile]) -> str:
    return did_you_mean(key, {name for profile in known for name in (profile.asset.name, *profile.family_names)})
