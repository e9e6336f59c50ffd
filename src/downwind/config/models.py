"""`[models.NAME]`, for what no catalog knows about a model, and `[code]`, for where its code is."""

from typing import Annotated

from msgspec import Meta

from downwind.config.section import Section

Name = Annotated[str, Meta(pattern=r"\S")]


class ModelSettings(Section, frozen=True, kw_only=True):
    training_tables: tuple[Name, ...] = ()
    serving_tables: tuple[Name, ...] = ()
    output_tables: tuple[Name, ...] = ()
    columns: tuple[Name, ...] = ()
    label: Name | None = None
    deployed: bool | None = None
    ignore: bool | None = None


class CodeSettings(Section, frozen=True, kw_only=True):
    """With no `paths`, the whole repository is read."""

    paths: tuple[Name, ...] | None = None
    exclude: tuple[Name, ...] = ()
