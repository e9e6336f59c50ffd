"""The top level of `downwind.toml`."""

from pathlib import Path
from typing import Literal

from msgspec import field

from downwind.config.drift import DriftSettings
from downwind.config.freshness import FreshnessSettings
from downwind.config.lineage import LineageSettings, SeveritySettings
from downwind.config.models import CodeSettings, ModelSettings
from downwind.config.publishing import CommentSettings, NarrationSettings
from downwind.config.review import ReviewSettings
from downwind.config.section import Section
from downwind.config.waivers import WaiverSettings
from downwind.report import Severity

FailOn = Severity | Literal["never"]


class Config(Section, frozen=True, kw_only=True):
    catalog: str | None = None
    catalog_ui: str | None = None
    fail_on: FailOn = "high"
    lineage: LineageSettings = LineageSettings()
    severity: SeveritySettings = SeveritySettings()
    review: ReviewSettings = field(default_factory=ReviewSettings)
    freshness: FreshnessSettings = field(default_factory=FreshnessSettings)
    warehouses: dict[str, str] = {}
    drift: DriftSettings = field(default_factory=DriftSettings)
    models: dict[str, ModelSettings] = {}
    code: CodeSettings = CodeSettings()
    waivers: tuple[WaiverSettings, ...] = ()
    comment: CommentSettings = field(default_factory=CommentSettings)
    narration: NarrationSettings = field(default_factory=NarrationSettings)
    # Not a setting: the folder of the file, from which relative paths start.
    folder: Path = field(default=Path(), name="_folder")
