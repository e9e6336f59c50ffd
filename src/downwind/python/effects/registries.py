"""The name that a registry gives a model, and what makes it live there, whichever registry it is."""

from downwind.python.effects import learning
from downwind.python.events import FittedModel, Registration, Release, ReleaseKind
from downwind.python.execution import Execution
from downwind.python.values.basic import Text, Value, options, within
from downwind.repository.sites import Site


def register(run: Execution, name: Value | None, site: Site, *models: FittedModel) -> None:
    """Name these models, or else those that the run last logged or fitted."""
    session, registry = run.state(learning.Session), learning.registry_name(name)
    named = models or session.logged or run.events.fits[-1:]
    for model in named:
        if registry and model.registry in (None, session.autologged):
            model.registry = registry
    if registry and not named:
        run.events.registrations.append(Registration(registry, site))


def release(run: Execution, name: Value | None, kind: ReleaseKind, given: Value | None, site: Site) -> None:
    """Give a model an alias, a stage or an endpoint. One whose name is not known is the run's own."""
    labels = [learning.registry_name(each) for each in within(Text, given)]
    releases = [Release(kind, label, site) for label in labels if label]
    if kind == "endpoint" and not releases:
        releases = [Release(kind, "", site)]
    names = [registry for each in (options(name) if name else ()) if (registry := learning.registry_name(each))]
    run.events.registrations += [Registration(registry, site, tuple(releases)) for registry in names]
    if not names:
        for model in run.state(learning.Session).logged or run.events.fits[-1:]:
            model.releases += releases
