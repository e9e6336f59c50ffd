"""What in a repository shows that a model is in use, and is no experiment."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from downwind.mlcode.candidates import JUPYTER, PYTHON, YAML, Candidates
from downwind.mlcode.dbt import DbtProjects
from downwind.mlcode.deployment.schedulers import Schedulers
from downwind.mlcode.records import SCORING_JOB, CodeModel, Use
from downwind.repository.sites import Site
from downwind.support.dotted_names import tail
from downwind.support.outline import outline
from downwind.support.regexes import regex

_TRIAL = regex(
    r"(?i)(?:^|/)[\d_]*(?:ad_?hoc|archived?|deprecated|drafts?|eda|examples?|experiments?|experimental|explor\w+|old"
    r"|playground|poc|qa|prototypes?|research|sandbox|scratch\w*|tmp|tutorials?|wip)[/.]"
)
_DISABLED = regex(r"(?i)\benabled *= *false")


def with_uses(models: Sequence[CodeModel], picked: Candidates, dbt: DbtProjects) -> list[CodeModel]:
    """What code does in a folder such as `scratch` counts only if something runs it."""
    schedulers = Schedulers(picked, dbt)
    served = dict(_served(picked)) if any(model.registered for model in models) else {}
    sharing = Counter(path for model in models for path in {site.path for site in model.sites})

    def uses(model: CodeModel) -> Iterator[Use]:
        built = [site for site in model.sites if dbt.node(site.path)]
        yield from (Use("a dbt model", site) for site in built if not _DISABLED.search(picked.files.legible(site.path)))
        # Code that several models go through says nothing of which one is run.
        own = [site.path for site in model.sites if sharing[site.path] == 1 or not _is_traced(site, model)]
        yield from (schedulers.running[path] for path in (*model.scripts, *own) if path in schedulers.running)
        if model.registered and (endpoint := served.get(tail(model.name))):
            yield endpoint
        for use in (*model.uses, *_keeping_predictions(model)):
            if not (_TRIAL.search(use.site.path) or dbt.node(use.site.path)):
                yield use

    def is_trial(path: str) -> bool:
        return path not in schedulers.running and bool(_TRIAL.search(path))

    def in_use(model: CodeModel) -> CodeModel:
        """What a trial feeds to a deployed model is no input of it."""
        found = _one_of_each(uses(model))
        reads = tuple(read for read in model.reads if not is_trial(read.site.path))
        return replace(model, uses=found, reads=reads if found and reads else model.reads)

    return list(map(in_use, models))


def _is_traced(site: Site, model: CodeModel) -> bool:
    """Whether it is known which scripts get there. A model in settings may have such code beside them."""
    return bool(model.scripts) and site.path.endswith(PYTHON)


def _served(picked: Candidates) -> Iterator[tuple[str, Use]]:
    """The models that a Databricks bundle puts behind an endpoint."""
    for path in filter(picked.allowed, picked.files.matching(YAML, "model_serving_endpoints")):
        for setting in outline(picked.files.legible(path)):
            if "model_serving_endpoints" in setting.keys and setting.key in ("entity_name", "model_name"):
                yield tail(setting.value), Use("an endpoint", Site(path, setting.line))


def _keeping_predictions(model: CodeModel) -> list[Use]:
    """In R, SQL or settings, where no more is known of a job. A notebook that does so is an analysis."""
    sites = (site for site in model.outputs.values() if not _is_traced(site, model))
    return [Use(SCORING_JOB, site) for site in sites if not site.path.endswith((*JUPYTER, "md"))]


def _one_of_each(uses: Iterator[Use]) -> tuple[Use, ...]:
    first: dict[str, Use] = {}
    for use in uses:
        first.setdefault(use.by, use)
    return tuple(first.values())
