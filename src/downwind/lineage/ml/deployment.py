"""Whether a model is deployed. Each platform marks that differently, and no marker means unknown."""

from typing import NamedTuple

from downwind.lineage.assets import Asset
from downwind.lineage.ml.profiles import Profile, newest
from downwind.mlcode.deployment.aliases import is_live
from downwind.support.urns import name_of

_SERVING = frozenset({"IN_SERVICE", "UPDATING", "ROLLING_BACK"})
_STOPPED = frozenset({"OUT_OF_SERVICE", "DELETING", "FAILED", "CREATING"})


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
        *(f"alias {alias}" for alias in _aliases(profile) if is_live(alias)),
        *(["stage Production"] if stage == "production" else []),
    )
    if where:
        return Deployment(True, where)
    deleted = any(asset.removed for asset in listed)
    stopped = (bool(endpoints) or deleted) and all(status <= _STOPPED for status in statuses.values())
    # A batch job may score with it though no endpoint does.
    return Deployment(False if stage == "archived" or (stopped and not profile.listed("downstreamJobs")) else None)


def deployment_in_code(profile: Profile) -> Deployment:
    """Code does not say which version it uses. So it gives way to a registry's marker, and else means the newest."""
    where = tuple(dict.fromkeys(str(use) for model in profile.code for use in model.uses))
    versions = profile.family or [profile]
    is_meant = where and profile is newest(versions) and not any(deployment_of(each).deployed for each in versions)
    return Deployment(True, where) if is_meant else Deployment(None)


def _is_evaluation(deployment: Asset) -> bool:
    """Vertex AI's connector writes each evaluation of a model as a deployment."""
    return "evaluationId" in deployment.custom_properties or ".model_evaluation." in deployment.urn


def _aliases(profile: Profile) -> list[str]:
    stated = profile.asset.texts("versionProperties", "aliases.versionTag")
    return sorted({*stated, *(profile.facts.aliases if profile.facts else ())})


def _stage(profile: Profile) -> str | None:
    """If the connector and a direct reading disagree, either may be the newer; the one that says live is safer."""
    stages = {name_of(urn).lower().removeprefix("mlflow_") for urn in profile.asset.tag_urns if ":mlflow_" in urn}
    if profile.facts and profile.facts.stage:
        stages.add(profile.facts.stage.lower())
    return next((stage for stage in ("production", "archived") if stage in stages), None)
