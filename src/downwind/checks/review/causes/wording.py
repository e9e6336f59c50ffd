"""What a review's findings say."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from downwind.checks.review.causes.edits import EditGroup
from downwind.lineage import Asset
from downwind.pipeline.wording import models_with
from downwind.project.nodes import Project, Revisions, without_guesses
from downwind.report import Impact
from downwind.sql.results import Edit, Failure
from downwind.support.words import count, listing

_MOST_LINES = 5
_LONGEST_SIDE = 160
_HAPPENED = {
    "added": "added",
    "dropped": "dropped",
    "redefined": "computed differently",
    "renamed": "renamed",
    "retyped": "given another type",
}
_WORST_FIRST = ("dropped", "renamed", "redefined", "retyped")
# Beyond its SQL, what else decides a table's rows is one of its settings.
_OF_SQL = {"source": "what it reads", "join": "a join", "filter": "a filter", "grouping": "its grouping"}


def subject(group: EditGroup) -> str:
    if group.rule == "shared-code-changed":
        return "shared code"
    is_whole = len(group.edits) > 1 or group.rule in ("model-deleted", "model-broken")
    return group.tables[0] if is_whole else _name(group.edits[0])


def title(group: EditGroup, revisions: Revisions) -> str:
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
        case "rows-changed" if _is_seed(group, revisions):
            was, now = (_seed_size(table, side) for side in (revisions.base, revisions.head))
            return f"The seed {table} " + (f"goes from {was} to {now} rows" if was != now else "has other rows")
        case "rows-changed":
            return _rows_title(group)
        case "column-redefined" if _is_seed(group, revisions):
            return f"The seed {table} has other values in {listing(each.place.column or '' for each in group.edits)}"
    return _all_happened(group.edits)


def sides(group: EditGroup, revisions: Revisions) -> tuple[str | None, str | None]:
    """What was, and what is now."""
    is_shown = not _is_seed(group, revisions) if group.rule == "rows-changed" else len(group.edits) == 1
    before = "; ".join(edit.before for edit in group.edits if edit.before)
    after = "; ".join(edit.after for edit in group.edits if edit.after)
    if not is_shown or before == after:  # as for a new name, or other values in a seed
        return None, None
    return without_guesses(before) or None, without_guesses(after) or None


def edit_lines(group: EditGroup, revisions: Revisions) -> list[str]:
    """Each edit that the title, Was and Now do not tell."""
    if group.rule in ("model-deleted", "model-broken") or (group.rule == "rows-changed" and _is_seed(group, revisions)):
        return []
    edits = _worst_first(group.beside) if group.rule == "rows-changed" or len(group.edits) == 1 else group.edits
    lines = [f"{_happened(edit)}{_expressions(edit)}." for edit in edits[:_MOST_LINES]]
    return lines + _more(len(edits), "change")


def alone(failures: Mapping[str, Failure]) -> str:
    """Who is hit, by a cause that reaches no table but its own."""
    return "The build will fail." if failures else "No known reader is hit, but one outside the project may be."


def failure_lines(failures: Mapping[str, Failure]) -> list[str]:
    """The reasons. Those that only fail with a parent are named together."""
    roots = root_failures(failures)
    lines = [f"{name} will not build: {failures[name].reason.rstrip('.')}." for name in roots[:_MOST_LINES]]
    lines += _more(len(roots), "model that will not build", "models that will not build")
    rest = [name for name in failures if name not in roots]
    return lines + ([f"Downstream, {listing(rest)} will not build either."] if rest else [])


def failing_job(job: Asset, why: str) -> str:
    return f"The job {'of ' if job.type == 'mlModel' else ''}{job.name} will fail: {why}."


def root_failures(failures: Mapping[str, Failure]) -> list[str]:
    return [name for name, why in failures.items() if not why.is_inherited] or list(failures)


def advice(group: EditGroup, revisions: Revisions, impacts: Sequence[Impact], failing: Sequence[str]) -> Iterator[str]:
    if failing:
        yield f"Fix {listing(failing, 3)} in this pull request."
    if jobs := [each.name for each in impacts if each.type == "dataJob" and each.paths[0][-1].by == "build"]:
        yield f"Update the query in {listing(jobs, 3)} in this pull request."
    if _is_seed(group, revisions) and group.rule in ("rows-changed", "column-redefined"):
        yield "Check the new data, and that each join to the seed still finds one row."
    elif migration := _migration(group):
        yield migration
    disappears = group.rule in ("column-dropped", "model-deleted")
    # Under a new name the values are the same, so nothing was learned that is no longer true.
    only_moves = group.rule in ("column-renamed", "table-moved")
    if trained := models_with(impacts, "trained"):
        if only_moves:
            yield f"Update the training code of {trained} before the next training run."
        else:
            when = "without it before you merge" if disappears else "on this branch, and release that with the merge"
            yield f"Retrain {trained} {when}."
    if serving := models_with(impacts, "inference"):
        if disappears or only_moves:
            yield f"Update the serving code of {serving} before you merge; it needs no retraining."
        else:
            yield f"Monitor the predictions of {serving} after the merge; its training data is untouched."
    if unknown := models_with(impacts, "unknown"):
        yield f"Find out whether {unknown} was trained on it; `downwind doctor` shows how to link training data."


def already_updated(models: Sequence[str]) -> str:
    return f"The code of {listing(models)} follows this change. Retrain, as what was saved still has the old name."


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
            return _rows_advice({part for edit in group.edits for part in edit.parts})
        case "model-deleted":
            return "Set a deprecation date first, and delete the model once nothing reads it."
        case "table-moved":
            return f"Keep a view named {edit.before} until every reader has moved."
    return None


def _rows_title(group: EditGroup) -> str:
    table, parts = group.tables[0], [part for edit in group.edits for part in edit.parts]
    if worst := [edit for edit in group.beside if edit.kind == _worst_first(group.beside)[0].kind]:
        return f"{_all_happened(worst)}, and the rows may differ too"
    if settings := [part for part in parts if part not in _OF_SQL]:
        return f"{table} changes its {listing(settings, 2)}"
    return f"{table} may hold other rows" + (
        f": it changes {listing(map(_OF_SQL.__getitem__, parts))}" if parts else ""
    )


def _rows_advice(parts: Collection[str]) -> str:
    if "grouping" in parts or "unique_key" in parts:
        return "A row may now stand for something else: check the readers that join to it or add it up."
    if "join" in parts:
        return "Compare the number of rows before and after, since a join can drop rows or repeat them."
    if "source" in parts:
        return "Check that what it now reads has the same rows and values as what it read before."
    if "filter" in parts:
        return "If readers need the old rows, keep them and add a flag to filter on."
    return "Compare its rows before and after."


def _worst_first(edits: Sequence[Edit]) -> list[Edit]:
    return sorted(edits, key=lambda edit: _WORST_FIRST.index(edit.kind))


def _is_seed(group: EditGroup, revisions: Revisions) -> bool:
    nodes = (side.node(group.tables[0]) for side in (revisions.base, revisions.head))
    return all(node and node.kind == "seed" for node in nodes)


def _seed_size(name: str, project: Project) -> int | None:
    table = project.table(name)
    return table.row_count if table else None


def _name(edit: Edit) -> str:
    return ".".join(filter(None, edit.place))


def _all_happened(edits: Sequence[Edit]) -> str:
    first = edits[0]
    return f"{len(edits)} columns of {first.place.table} are {_HAPPENED[first.kind]}" if edits[1:] else _happened(first)


def _happened(edit: Edit) -> str:
    if edit.kind == "rows":
        return f"{edit.place.table} may hold other rows"
    if edit.to and edit.kind in ("renamed", "retyped"):
        return f"{_name(edit)} {'is renamed to' if edit.kind == 'renamed' else 'becomes'} {edit.to}"
    return f"{_name(edit)} is {_HAPPENED[edit.kind]}"


def _expressions(edit: Edit) -> str:
    if edit.to or not (edit.before and edit.after) or edit.before == edit.after:
        return ""
    before, after = without_guesses(edit.before), without_guesses(edit.after)
    # Only the end of a common start is shown, so that what differs is not cut off.
    common = next((at for at, (old, new) in enumerate(zip(before, after, strict=False)) if old != new), 0)
    skipped = max(common - _LONGEST_SIDE // 4, 0)
    was, now = (
        _excerpt(side, skipped if len(max(before, after, key=len)) > _LONGEST_SIDE else 0) for side in (before, after)
    )
    return f": was {was}, now {now}"


def _excerpt(text: str, start: int) -> str:
    end = start + _LONGEST_SIDE
    return f"{'…' if start else ''}{text[start:end]}{'…' if text[end:] else ''}"


def _more(total: int, singular: str, plural: str = "") -> list[str]:
    hidden = total - _MOST_LINES
    return [f"And {count(hidden, f'more {singular}', plural and f'more {plural}')}."] if hidden > 0 else []
