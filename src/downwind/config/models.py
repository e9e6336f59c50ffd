"""`[models.NAME]`: what the catalog does not know about a model."""

from typing import Annotated

from msgspec import Meta

from downwind.config.section import Section

Name = Annotated[str, Meta(pattern=r"\S")]


class ModelSettings(Section, frozen=True, kw_only=True):
    training_tables: tuple[Name, ...] = ()
    serving_tables: tuple[Name, ...] = ()
    columns: tuple[Name, ...] = ()
    label: Name | None = None
    deployed: bool | None = None
    ignore: bool | None = None
