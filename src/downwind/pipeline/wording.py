"""The sentences about impacts that the findings of all checks share."""

from collections import Counter
from collections.abc import Sequence

from downwind.lineage import Graph
from downwind.report import Impact, Usage
from downwind.support.nouns import NOUNS
from downwind.support.words import count, listing

_NAMED_MODELS = 3
_NOUNS = NOUNS | {"mlModel": "more ML model"}
# Reached only through a model or a feature that is itself counted.
_IMPLIED = ("mlModelDeployment", "mlModelGroup", "mlPrimaryKey")


def who_is_hit(impacts: Sequence[Impact]) -> str:
    named = [impact for impact in impacts if impact.type == "mlModel"][:_NAMED_MODELS]
    urns = {model.urn for model in named}
    rest = Counter(impact.type for impact in impacts if impact.urn not in urns and impact.type not in _IMPLIED)
    counts = [count(rest.pop(kind), noun) for kind, noun in _NOUNS.items() if kind in rest]
    if rest:
        counts.append(count(rest.total(), "other asset"))
    sentences = [_about_model(model) for model in named]
    if counts:
        sentences.append(f"It {'also ' if named else ''}reaches {listing(counts, len(counts))}.")
    return " ".join(sentences) or "Nothing is downstream of it."


def models_with(impacts: Sequence[Impact], usage: Usage) -> str:
    """The names of the models that use the cause in this way, as a list in words; empty if there are none."""
    return listing(dict.fromkeys(impact.name for impact in impacts if impact.usage == usage))


def models_known(graph: Graph) -> str:
    """Versions of one model count once."""
    known = {model.group or model.asset.urn for model in graph.models if not model.ignored}
    return f"{count(len(known), 'ML model')} known"


def _about_model(model: Impact) -> str:
    state = {True: "deployed", False: "not deployed", None: "not known to be deployed"}[model.deployed]
    if model.usage == "trained":
        use = "was trained on it" if model.certain else "may have been trained on it"
    else:
        use = "reads it" if model.certain else "may read it"
        use += " at inference only" if model.usage == "inference" else ", and its training data is not known"
    return f"{model.name} ({state}) {use}."
