"""What a model's own Python shows of its use: the jobs and services that score with it, and where it is made live."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from downwind.mlcode.deployment.aliases import is_live
from downwind.mlcode.records import SCORING_JOB, Use
from downwind.python.events import FittedModel, Prediction, Write
from downwind.repository.files import Files, stem, suffix
from downwind.support.regexes import regex

_SERVES = regex(
    r"^\s*(?:from|import) (?:aiohttp\.web|bentoml|django|falcon|fastapi|flask|functions_framework|kserve|litestar"
    r"|litserve|mlserver|ray\.serve|sanic|starlette)\b|^def (?:lambda_handler|predict_fn)\(",
    re.MULTILINE,
)
_STUDIES = regex(r"(?i)analy|backtest|benchmark|check|compar|debug|demo|eval|explain|inspect|plot|shap|valid|visual")


def releases(models: Iterable[FittedModel]) -> Iterator[Use]:
    for release in (release for model in models for release in model.releases):
        if release.kind == "endpoint" or is_live(release.name):
            yield Use(f"{release.kind} {release.name}" if release.name else "an endpoint", release.site)


def scoring(
    fits: Sequence[FittedModel],
    predictions: Sequence[Prediction],
    writes: Mapping[Prediction, Sequence[Write]],
    files: Files,
) -> Iterator[Use]:
    training = {fit.place.files[0] for fit in fits if fit.place}
    for prediction in predictions:
        place = prediction.place
        script, is_kept = place.files[0], bool(writes[prediction])
        if script in training:
            # A test set's predictions are often kept, and so are those that an analysis ends with.
            is_job = is_kept and not prediction.evaluated and suffix(script) != "ipynb"
        else:
            is_job = is_kept or _only_scores(prediction)
        if script not in training and any(_SERVES.search(files.legible(path)) for path in place.files):
            yield Use("a service", place.site)
        elif is_job:
            yield Use(SCORING_JOB, place.site)


def _only_scores(prediction: Prediction) -> bool:
    """A script that loads a model to predict with it, and not to study it. Any experiment may use a pretrained one."""
    model, script = prediction.model, prediction.place.files[0]
    if prediction.evaluated or model.place or model.is_pretrained:
        return False
    reads_a_table = not prediction.place.guessed and any(origin.source.tables for origin in prediction.origins)
    is_study = suffix(script) == "ipynb" or _STUDIES.search(stem(script))
    return bool(model.registry or model.artifacts or reads_a_table) and not is_study
