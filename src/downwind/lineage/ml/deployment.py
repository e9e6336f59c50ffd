"""Whether a model is deployed. Each platform marks that differently, and no marker means unknown."""

import re
from typing import NamedTuple

from downwind.lineage.assets import Asset
from downwind.lineage.ml.profiles import Profile
from downwind.lineage.ml.readings import words_in
from downwind.support.urns import name_of

_SERVING = frozenset({"IN_SERVICE", "UPDATING", "ROLLING_BACK"})
_STOPPED = frozenset({"OUT_OF_SERVICE", "DELETING", "FAILED", "CREATING"})
# An alias is only a convention, so one without such a word says nothing.
_LIVE = re.compile(
    r"active|canary|champ(ion)?|current|default|deploy(ed)?|live|online|prd|primary|prod(uction)?|released?"
    r"|serv(ed|ing)|stable"
)
# Beside one of these words, it means a version that is waiting, or has had its turn.
_NOT_LIVE = re.compile(
    r"archived?|backup|baseline|candidate|challenger|deprecated|dev|development|draft|experiment(al)?|latest|old"
    r"|preprod|prev|previous|qa|retired|rollback|sandbox|shadow|stag(e|ing)|test(ing)?|uat"
    r"|disabled|ex|failed|former|last|next|no|non|not|pending|pre|rc|ready|rejected|unvalidated"
)


class Deployment(NamedTuple):
    """`where` names what makes a deployed model so: endpoints, aliases, a stage."""

    deployed: bool | None
    where: tuple[str, ...] = ()


def deployment_of(profile: Profile) -> Deployment:
    listed = sorted(profile.endpoints.values(), key=lambda asset: asset.urn)
    endpoints = [asset for asset in listed if not asset.removed and not _is_evaluation(asset)]
    statuses = {asset: set(asset.texts("mlModelDeploymentProperties", "status")) for asset in endpoints}
    stage = _stage(profile)
    where = (
        *(name_of(asset.urn) for asset, status in statuses.items() if status <= _SERVING),  # Vertex AI gives none
        *(f"alias {alias}" for alias in _aliases(profile) if _is_live(alias)),
        *(["stage Production"] if stage == "production" else []),
    )
    if where:
        return Deployment(True, where)
    deleted = any(asset.removed for asset in listed)
    stopped = (bool(endpoints) or deleted) and all(status <= _STOPPED for status in statuses.values())
    # A batch job may score with it though no endpoint does.
    return Deployment(False if stage == "archived" or (stopped and not profile.listed("downstreamJobs")) else None)


def _is_evaluation(deployment: Asset) -> bool:
    """Vertex AI's connector writes each evaluation of a model as a deployment."""
    return "evaluationId" in deployment.custom_properties or ".model_evaluation." in deployment.urn


def _aliases(profile: Profile) -> list[str]:
    stated = profile.asset.texts("versionProperties", "aliases.versionTag")
    return sorted({*stated, *(profile.facts.aliases if profile.facts else ())})


def _is_live(alias: str) -> bool:
    words = words_in(alias)
    return any(map(_LIVE.fullmatch, words)) and not any(map(_NOT_LIVE.fullmatch, words))


def _stage(profile: Profile) -> str | None:
    """If the connector and a direct reading disagree, either may be the newer; the one that says live is safer."""
    stages = {name_of(urn).lower().removeprefix("mlflow_") for urn in profile.asset.tag_urns if ":mlflow_" in urn}
    if profile.facts and profile.facts.stage:
        stages.add(profile.facts.stage.lower())
    return next((stage for stage in ("production", "archived") if stage in stages), None)
