"""A DataHub Actions plugin that checks a definition for drift as soon as it is edited.

Give it a virtual environment of its own, since the runner pins the DataHub client. In drift.yml, the action
`downwind_drift` takes these settings:

- `catalog`. Default: as on the command line. The pipeline's `datahub` block is not used.
- `config`. Default: the nearest `downwind.toml`. The path of the settings file.
- `write`. Default: `false`. As `--write`.
- `notify`. Default: `false`. As `--notify`.

An edit to a glossary term, a structured property, a data contract or one of its assertions runs `drift` on that
definition, and logs the report. The event only says where to look: the verdict comes from the catalog's history, so an
event that is repeated or late opens no second incident and posts nothing. New and deleted definitions and re-indexing
are passed over. If the check, a write or the post fails, the runner retries the event and then adds it to its log of
failed events.
"""

import logging
from typing import Any

import msgspec
from datahub_actions.action.action import Action
from datahub_actions.event.event_envelope import EventEnvelope
from datahub_actions.event.event_registry import METADATA_CHANGE_LOG_EVENT_V1_TYPE
from datahub_actions.pipeline.pipeline_context import PipelineContext

from downwind.catalog import Catalog, Json, find_catalog, open_catalog
from downwind.checks.drift import drift
from downwind.config import load_config
from downwind.config.settings import Section
from downwind.errors import ConfigError
from downwind.publish.deliver import Channels, narrated
from downwind.publish.slack import webhook
from downwind.render import render
from downwind.render.content.safety import printable
from downwind.report import Report
from downwind.support.nested import texts
from downwind.support.secrets import redact
from downwind.support.urns import type_of

_CONTRACT = "dataContractProperties"
_DEFINITIONS = ("glossaryTermInfo", "propertyDefinition", _CONTRACT, "assertionInfo")

log = logging.getLogger(__name__)


class Options(Section, frozen=True, kw_only=True):
    """`action.config` in the pipeline file. Each means what the flag of that name means to `downwind drift`."""

    catalog: str | None = None
    config: str | None = None
    write: bool = False
    notify: bool = False


class DriftAction(Action):  # type: ignore[misc]
    """An event only says where to look. The verdict comes from the catalog, so a repeated or late one is harmless."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._config = load_config(options.config)
        self._catalog = find_catalog(options.catalog, self._config)
        if not self._catalog:
            raise ConfigError("downwind has no catalog.", "Set DATAHUB_GMS_URL, or `catalog` in the action's config.")
        if options.notify:
            webhook()
        log.setLevel(log.level or logging.INFO)  # the runner shows only its own information

    @classmethod
    def create(cls, config_dict: dict[str, Any] | None, ctx: PipelineContext) -> "DriftAction":
        try:
            return cls(msgspec.convert(config_dict or {}, Options, strict=False))
        except msgspec.ValidationError as error:
            hint = "Its settings are catalog, config, write and notify."
            raise ConfigError(f"The config of the downwind action is wrong: {error}.", hint) from error

    def act(self, event: EventEnvelope) -> None:
        """Raises if a step fails, so that the runner retries the event and then logs it as failed."""
        if not _is_an_edit(event):
            return
        with open_catalog(self._catalog, self._config) as catalog:
            if not (urns := _definitions(event.event.entityUrn, catalog)):
                return
            report: Report = drift(urns, catalog=catalog, config=self._config)
            if self._config.narration.enabled:
                report = narrated(report, self._config, _log)
            _log(render(report, "text"))
            channels = Channels(write=self._options.write, notify=self._options.notify)
            for failure in channels.send(report, self._config, catalog, _log):
                raise failure

    def close(self) -> None:
        """Nothing stays open between events."""


def _is_an_edit(envelope: EventEnvelope) -> bool:
    """Not a new definition, which has no earlier meaning, nor a removal, nor a re-index."""
    change = envelope.event
    return (
        envelope.event_type == METADATA_CHANGE_LOG_EVENT_V1_TYPE
        and change.aspectName in _DEFINITIONS
        and change.changeType not in ("RESTATE", "DELETE")
        and change.previousAspectValue is not None
    )


def _definitions(edited: str, catalog: Catalog) -> list[str]:
    """What to check. An assertion counts through the contracts that hold it; one that is gone since, not at all."""
    if type_of(edited) == "assertion":
        contracts = catalog.read(catalog.search("dataContract"), [_CONTRACT])
        return sorted(urn for urn, held in contracts.items() if _holds(held[_CONTRACT].value, edited))
    aspects = catalog.read([edited], [*_DEFINITIONS, "status"]).get(edited, {})
    status = aspects.pop("status", None)
    return [edited] if aspects and not (status and status.value.get("removed")) else []


def _holds(contract: Json, assertion: str) -> bool:
    return any(assertion in texts(section, "assertion") for section in contract.values())


def _log(*lines: str) -> None:
    for line in lines:
        log.info("%s", printable(redact(line.rstrip())))
