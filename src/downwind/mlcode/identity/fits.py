"""Sorts fits into models."""

from collections.abc import Sequence

from downwind.mlcode.identity.groups import (
    Group,
    file_names,
    folder_of,
    is_stored,
    name_of,
    shared_path,
    tables_of,
    training_folders,
)
from downwind.python.events import CodePlace, FittedModel
from downwind.python.source.names import telling
from downwind.repository.files import stem
from downwind.repository.sites import Site
from downwind.support.dotted_names import tail


def grouped_fits(fits: Sequence[FittedModel]) -> list[Group]:
    groups: list[Group] = []
    informative = _informative(fits)
    left_out = set(fits).difference(informative)
    for fit in sorted(informative, key=_rank):
        if group := next((group for group in groups if _is_same(fit, group)), None):
            group.members.append(fit)
        else:
            groups.append(Group([fit]))
    for part in list(groups):
        if whole := _whole(part, [each for each in groups if each is not part]):
            whole.members += part.members
            whole.has_idle_helpers |= _helps(part, whole)
            groups.remove(part)
    for group in groups:
        sites = {place.site for place in group.places}
        group.lesser = [fit for fit in left_out if fit.place and fit.place.site in sites and not fit.place.guessed]
    return groups


def _informative(fits: Sequence[FittedModel]) -> list[FittedModel]:
    """A fit may be reached in several ways. Those that know less than another about its data are left out."""

    def knowledge(fit: FittedModel) -> tuple[bool, bool, bool]:
        return bool(tables_of(fit.origins)), bool(fit.origins), not (fit.place and fit.place.guessed)

    best: dict[Site | None, tuple[bool, bool, bool]] = {}
    for fit in fits:
        site = fit.place.site if fit.place else None
        best[site] = max(best.get(site, knowledge(fit)), knowledge(fit))
    # A script that certainly reads a table that it leaves open is a gap, whatever other scripts do.
    return [
        fit
        for fit in fits
        if fit.place and (knowledge(fit)[:2] == (True, True) or knowledge(fit) == best[fit.place.site] or _is_open(fit))
    ]


def _is_open(fit: FittedModel) -> bool:
    return bool(fit.place and not fit.place.guessed and fit.place.files[1:] and is_stored(fit.origins))


def _rank(fit: FittedModel) -> tuple[bool, ...]:
    """The first fit of a model gives it its place and name."""
    assert fit.place
    is_notebook = fit.place.site.path.endswith(".ipynb")
    return is_notebook, not tables_of(fit.origins), not fit.registry, fit.place.guessed, _is_thrown_away(fit)


def _is_thrown_away(fit: FittedModel) -> bool:
    return fit.is_trial and not (fit.kept_as or fit.registry)


def _whole(part: Group, others: Sequence[Group]) -> Group | None:
    """The one model that these fits are only a step towards."""
    found = [each for each in others if _tunes(part, each) or _is_a_base_of(part, each) or _helps(part, each)]
    return found[0] if len(found) == 1 else None


def _tunes(part: Group, whole: Group) -> bool:
    if not all(map(_is_thrown_away, part.members)) or all(map(_is_thrown_away, whole.members)):
        return False
    if part.label and whole.label:
        return part.label == whole.label and bool(part.tables & whole.tables)
    return bool(part.tables) and part.tables == whole.tables and folder_of(part.places[0]) in training_folders(whole)


def _is_a_base_of(part: Group, whole: Group) -> bool:
    """A model whose predictions feed another is its own, unless they learn one label or are saved as one."""
    bases = {base for fit in whole.members for base in fit.stacked_on}
    if bases.isdisjoint(part.members) or part.registry not in (None, whole.registry):
        return False
    own, shared = ({name for fit in group.members for name in fit.kept_as} for group in (part, whole))
    return bool(part.label and part.label == whole.label) or bool(own and own <= shared)


def _helps(part: Group, whole: Group) -> bool:
    is_helper = all(map(_is_idle_helper, part.members)) and any(fit.origins for fit in whole.members)
    return is_helper and folder_of(part.places[0]) in training_folders(whole)


def _is_idle_helper(fit: FittedModel) -> bool:
    """In code that nothing was seen to call, and that has neither data nor an estimator of its own."""
    return fit.is_generic and bool(fit.place and fit.place.guessed) and not (fit.origins or fit.kept_as or fit.registry)


def _is_same(fit: FittedModel, group: Group) -> bool:
    if fit.registry and group.registry:
        return tail(fit.registry) == tail(group.registry)
    assert fit.place
    if _learns_something_else(fit, group):
        return False
    if shared_path(fit, group) and any(telling([stem(name)]) for name in file_names(fit)):
        return True
    return _is_of_the_same_job(fit.place, group) or _is_a_variant(fit, group) or _is_a_notebooks_copy(fit, group)


def _learns_something_else(fit: FittedModel, group: Group) -> bool:
    assert fit.place
    tables = tables_of(fit.origins)
    has_other_label = bool(fit.label and group.label and fit.label != group.label)
    # A notebook that tries one fit again, with one more table joined, is still after the same model.
    is_a_retry = fit.place.files == group.places[0].files and fit.place.site.path.endswith(".ipynb")
    is_nested = tables <= group.tables or tables >= group.tables
    has_other_tables = bool(tables and group.tables and tables != group.tables) and not (is_a_retry and is_nested)
    is_another_step = _is_another_step(fit.place, group.places[0]) and not _repeats_a_step(fit, group)
    return has_other_label or has_other_tables or is_another_step


def _repeats_a_step(fit: FittedModel, group: Group) -> bool:
    """A notebook fits the same label again, and takes no column that the step does not."""
    assert fit.place
    taken = {origin.column for each in group.members for origin in each.origins}
    is_covered = None in taken or taken >= {origin.column for origin in fit.origins}
    is_notebook = fit.place.site.path.endswith(".ipynb") and not fit.place.step
    return is_notebook and bool(fit.label) and fit.label == group.label and is_covered


def _is_another_step(place: CodePlace, other: CodePlace) -> bool:
    """A step of a pipeline may also be run as a script."""
    return place.step != other.step and (bool(place.step and other.step) or place.site != other.site)


def _is_of_the_same_job(place: CodePlace, group: Group) -> bool:
    """As a search and the refit after it are."""
    return any(place.site == other.site or place.files[0] == other.files[0] for other in group.places)


def _is_a_variant(fit: FittedModel, group: Group) -> bool:
    """Another script of the same folder and name, on the same tables."""
    assert fit.place
    has_same_tables = bool(group.tables) and tables_of(fit.origins) == group.tables
    is_beside = folder_of(fit.place) == folder_of(group.places[0])
    return has_same_tables and is_beside and name_of(Group([fit])) == name_of(group)


def _is_a_notebooks_copy(fit: FittedModel, group: Group) -> bool:
    """A notebook often repeats a script's model."""
    assert fit.place
    path, other = fit.place.site.path, group.places[0].site.path
    is_notebook = path.endswith(".ipynb") or "notebook" in path + other
    return is_notebook and (bool(tables_of(fit.origins) & group.tables) or stem(path) == stem(other))
