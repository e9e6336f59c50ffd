"""Links a model to what it reads when it predicts."""

from collections.abc import Mapping, Sequence

from downwind.lineage.asset import Asset
from downwind.lineage.links import Link
from downwind.lineage.ml.exposures import Exposure
from downwind.lineage.ml.features import spellings
from downwind.lineage.ml.inputs import Inputs
from downwind.lineage.ml.linking import Side
from downwind.lineage.ml.matching import EQUAL_COLUMNS
from downwind.lineage.ml.profiles import Profile
from downwind.lineage.ml.readings import Match, lowered


class Serving(Side):
    """`declared` are the tables that the settings name, and `trained_on` the columns that its runs logged."""

    def __init__(
        self,
        profile: Profile,
        inputs: Inputs,
        exposures: Sequence[Exposure],
        services: Mapping[str, Sequence[Asset]],
        declared: Sequence[Match],
        trained_on: frozenset[str],
    ) -> None:
        super().__init__()
        self._profile, self._trained_on = profile, trained_on
        self.links += [Link(feature, profile.asset, role="serving") for feature in profile.listed("mlFeatures")]
        scored = [inputs.resolved[each.reading] for each in inputs.of[profile] if each.use == "serving"]
        batch = [match for found in scored for match in found.matches]
        if profile.declared.serving_tables:
            self._link_tables([*declared, *(match for match in batch if not match.evidence)])
            return
        self.problems += [found.problem for found in scored if found.problem]
        self._link_tables(batch)
        for exposure in exposures:
            matches = [Match(table, exposure.evidence, exposure.confidence) for table in exposure.tables]
            # On the path, so that its owner is told. A model that was made of the exposure has that owner already.
            self._link_tables(matches, () if profile.asset.platform == "dbt" else (exposure.asset,))
        self._link_service(services)

    def _link_tables(self, matches: Sequence[Match], via: tuple[Asset, ...] = ()) -> None:
        """Tables that between them hold what the model takes. If they do not, it is made from any of their columns."""
        profile = self._profile
        held = lowered(column for match in matches for column in match.table.columns)
        if profile.signature:
            taken = profile.signature if profile.declared.columns or profile.signature <= held else frozenset()
        else:  # the label is the one column of the training data that serving does not have
            taken = (
                self._trained_on if len(self._trained_on - held) <= 1 < len(self._trained_on & held) else frozenset()
            )
        for match in matches:
            has_some = taken & lowered(match.table.columns) if match.table.columns else taken
            # A table with none of them is there for some other reason, such as choosing whom to score.
            columns = match.only(taken) if has_some else None
            self.links.append(
                Link(match.table, profile.asset, via, columns, "serving", match.evidence, match.confidence)
            )

    def _link_service(self, services: Mapping[str, Sequence[Asset]]) -> None:
        """Nothing records which service a model is served by, but its signature is then exactly that service."""
        signature = self._profile.signature
        fitting = {
            frozenset(features): name
            for name, features in sorted(services.items(), reverse=True)
            if len(features) == len(signature) > 1 and signature <= spellings(features)
        }
        if len(fitting) == 1:
            (name,) = fitting.values()
            evidence = f"its signature is exactly the features of the Feast service {name}"
            asset = self._profile.asset
            self.links += [Link(f, asset, (), None, "serving", evidence, EQUAL_COLUMNS) for f in services[name]]
