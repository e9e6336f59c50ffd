"""Links a model to what it reads when it predicts.

These are the confidences of a serving path:

- A dbt exposure of type `ml` whose `url` is the model's registry page: 0.9.
- Such an exposure with the model's name: 0.8.
- A Feast service whose features are exactly the signature: 0.7.
- Such an exposure with that name but for words such as `scoring` or `classifier`, or with it in its description: 0.6.

An exposure is linked to the live versions of its model. If no version is marked as live, it is linked to all that are
not archived. An exposure that names no known model is reported as a model itself.

A model's usage is `inference` only when every one of its training inputs was found. Otherwise a model that is reached
by a serving path has the usage `unknown`.
"""

from collections.abc import Mapping, Sequence
from typing import Literal

from downwind.lineage.assets import Asset
from downwind.lineage.links import Link
from downwind.lineage.ml.exposures import ModelExposure
from downwind.lineage.ml.features import Served
from downwind.lineage.ml.inputs import Inputs
from downwind.lineage.ml.joins import join_keys
from downwind.lineage.ml.linking import Linkage
from downwind.lineage.ml.matching import EQUAL_COLUMNS
from downwind.lineage.ml.profiles import Profile
from downwind.lineage.ml.readings import Match, lowered


class Serving(Linkage):
    """`declared` are the tables that the settings name, and `trained_on` the columns that its runs logged."""

    def __init__(
        self,
        profile: Profile,
        inputs: Inputs,
        exposures: Sequence[ModelExposure],
        services: Mapping[str, Sequence[Served]],
        declared: Sequence[Match],
        trained_on: frozenset[str],
    ) -> None:
        super().__init__()
        self._profile, self._trained_on = profile, trained_on
        self.links += [Link(feature, profile.asset, role="serving") for feature in profile.listed("mlFeatures")]
        scored = [inputs.resolved[each.reading] for each in inputs.of[profile] if each.use == "serving"]
        batch = [match for found in scored for match in found.matches]
        if profile.declared.replaces("serving"):
            self._link_tables([*declared, *(match for match in batch if not match.evidence)])
            return
        self.problems += [found.problem for found in scored if found.problem]
        self._link_tables([*declared, *batch])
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
            lacking, shared = self._trained_on - held, self._trained_on & held
            taken = self._trained_on if len(lacking) <= 1 and len(shared) > 1 else frozenset()
        for match in matches:
            has_some = taken & lowered(match.table.columns) if match.table.columns else taken
            # A table with none of them is there for some other reason, such as choosing whom to score.
            keys = join_keys(match.table, [each.table for each in matches], taken)
            columns = match.only(taken, keys) if has_some else None
            self.links.append(
                Link(match.table, profile.asset, via, columns, "serving", match.evidence, match.confidence)
            )

    def _link_service(self, services: Mapping[str, Sequence[Served]]) -> None:
        """Nothing records which service a model is served by, but its signature is then exactly that service."""
        asset, signature = self._profile.asset, self._profile.signature
        fitting: dict[frozenset[Asset], list[str]] = {}
        for name, served in sorted(services.items()):
            taken = [each for each in served if not each.is_label or each.spellings & signature]
            if len(taken) == len(signature) > 1 and signature <= {n for each in taken for n in each.spellings}:
                fitting.setdefault(frozenset(each.feature for each in taken), []).append(name)
        if len(fitting) != 1:
            return
        ((features, names),) = fitting.items()
        for name in names:
            evidence = f"its signature is exactly the features of the Feast service {name}"
            for each in services[name]:
                # The service's labels are there to be learned from.
                role: Literal["serving", "training"] = "serving" if each.feature in features else "training"
                self.links.append(Link(each.feature, asset, (), None, role, evidence, EQUAL_COLUMNS))
