"""A diagnosis as short JSON, for a coding assistant."""

from downwind.doctor.coverage import Coverage
from downwind.doctor.diagnosis import Diagnosis
from downwind.doctor.text import ROLES, source_of, use_of, verdict
from downwind.render.brief import gap_lines
from downwind.render.content.safety import one_line
from downwind.render.json import to_json
from downwind.support.words import count, listing

_DESCRIBED = 40  # models, at about 400 bytes each; the rest are only named
_MOST = 12  # lines of each other kind


def as_brief(diagnosis: Diagnosis) -> str:
    models = [model for model in diagnosis.models if not model.ignored]
    failed = (f"{each.name}: {each.detail} {each.hint}" for each in diagnosis.connections if not each.ok)
    gaps = [*map(one_line, failed), *gap_lines([*diagnosis.unread, *diagnosis.gaps])]
    return to_json(
        {
            "verdict": verdict(diagnosis),
            "models": [_model(model) for model in models[:_DESCRIBED]],
            "other_models": [one_line(model.name) for model in models[_DESCRIBED:]],
            "gaps": _first(gaps, "gap"),
        }
    )


def _model(model: Coverage) -> dict[str, object]:
    reads = dict.fromkeys(one_line(f"{ROLES[source.role]} {source_of(source)}") for source in model.sources)
    facts = {
        "name": one_line(model.name),
        "use": one_line(use_of(model)),
        "owners": one_line(listing(model.owners)),
        "code": one_line(listing([*model.code, *model.scored_at])),
        "reads": _first([*reads], "input") or ["no table that is known"],
        "predicts_to": one_line(listing(model.outputs)),
        "not_found": _first([*map(one_line, model.problems)], "problem"),
    }
    return {key: fact for key, fact in facts.items() if fact}


def _first(lines: list[str], noun: str) -> list[str]:
    return [*lines[:_MOST], f"and {count(len(lines) - _MOST, f'more {noun}')}"] if lines[_MOST:] else lines
