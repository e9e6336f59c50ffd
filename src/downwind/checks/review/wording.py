"""What a review's findings say."""

from collections.abc import Iterator, Mapping, Sequence

from downwind.checks.review.edits import EditGroup
from downwind.pipeline.wording import models_with
from downwind.report import Impact
from downwind.sql.results import Edit
from downwind.support.words import count, listing

_MOST_LINES = 5
_HAPPENED = {
    "added": "added",
    "dropped": "dropped",
    "redefined": "computed differently",
    "renamed": "renamed",
    "retyped": "given another type",
}


def subject(group: EditGroup) -> str:
    if group.rule == "shared-code-changed":
        return "shared code"
    return _name(group.edits[0]) if len(group.edits) == 1 and group.rule != "model-deleted" else group.tables[0]


def title(group: EditGroup) -> str:
    edit, table = group.edits[0], group.tables[0]
    match group.rule:
        case "shared-code-changed":
            return f"A macro, variable or setting changes {count(len(group.tables), 'model')}"
        case "model-deleted":
            return f"{table} is deleted"
        case "model-broken":
            return f"{table} will not build"
        case "table-moved":
            return f"{edit.before} is no longer built" + (f": {table} moves to {edit.after}" if edit.after else "")
        case _ if len(group.edits) > 1 and edit.kind != "rows":
            return f"{len(group.edits)} columns of {table} are {_HAPPENED[edit.kind]}"
    return _happened(edit)


def edit_lines(group: EditGroup) -> list[str]:
    """Each edit, where the title does not tell them all."""
    if len(group.edits) == 1 or group.rule == "model-deleted":
        return []
    lines = [f"{_happened(edit)}{_expressions(edit)}." for edit in group.edits[:_MOST_LINES]]
    return lines + _more(len(group.edits), "change")


def failure_lines(failures: Mapping[str, str]) -> list[str]:
    lines = [f"{name} will not build: {why.rstrip('.')}." for name, why in list(failures.items())[:_MOST_LINES]]
    return lines + _more(len(failures), "model that will not build", "models that will not build")


def advice(group: EditGroup, impacts: Sequence[Impact], failing: Sequence[str]) -> Iterator[str]:
    if failing:
        yield f"Fix {listing(failing, 3)} in this pull request."
    if migration := _migration(group):
        yield migration
    disappears = group.rule in ("column-dropped", "model-deleted")
    # Under a new name the values are the same, so nothing was learned that is no longer true.
    only_moves = group.rule in ("column-renamed", "table-moved")
    if trained := models_with(impacts, "trained"):
        if only_moves:
            yield f"Update the training code of {trained} before the next training run."
        else:
            when = "without it before you merge" if disappears else "on the new data after the merge"
            yield f"Retrain {trained} {when}."
    if serving := models_with(impacts, "inference"):
        if disappears or only_moves:
            yield f"Update the serving code of {serving} before you merge; it needs no retraining."
        else:
            yield f"Monitor the predictions of {serving} after the merge; its training data is untouched."
    if unknown := models_with(impacts, "unknown"):
        yield f"Find out whether {unknown} was trained on it; `downwind doctor` shows how to link training data."


def _migration(group: EditGroup) -> str | None:
    edit = group.edits[0]
    name = edit.place.column if len(group.edits) == 1 else "them"
    match group.rule:
        case "column-dropped":
            return f"Deprecate {name} first, and drop {'them' if len(group.edits) > 1 else 'it'} once nothing reads it."
        case "column-renamed":
            return f"Keep an alias ({edit.to} as {edit.place.column}) until every reader has moved."
        case "column-retyped":
            return "Add the new type as a second column, and move readers over one at a time."
        case "column-redefined":
            return "If readers need the old values, keep them and add the new logic as a second column."
        case "column-added":
            return "Give the new column another name, or have its readers list the columns they want."
        case "rows-changed":
            return "If readers need the old rows, keep them and add a flag to filter on."
        case "model-deleted":
            return "Set a deprecation date first, and delete the model once nothing reads it."
        case "table-moved":
            return f"Keep a view named {edit.before} until every reader has moved."
    return None


def _name(edit: Edit) -> str:
    return ".".join(filter(None, edit.place))


def _happened(edit: Edit) -> str:
    if edit.kind == "rows":
        return f"{edit.place.table} may hold other rows"
    if edit.to and edit.kind in ("renamed", "retyped"):
        return f"{_name(edit)} {'is renamed to' if edit.kind == 'renamed' else 'becomes'} {edit.to}"
    return f"{_name(edit)} is {_HAPPENED[edit.kind]}"


def _expressions(edit: Edit) -> str:
    return f": was {edit.before}, now {edit.after}" if edit.before and edit.after and not edit.to else ""


def _more(total: int, singular: str, plural: str = "") -> list[str]:
    hidden = total - _MOST_LINES
    return [f"And {count(hidden, f'more {singular}', plural and f'more {plural}')}."] if hidden > 0 else []
