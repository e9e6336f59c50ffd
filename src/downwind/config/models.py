"""`[models.NAME]`: what the catalog does not know about a model."""

from downwind.config.section import Section


class ModelSettings(Section, frozen=True, kw_only=True):
    training_tables: tuple[str, ...] = ()
    serving_tables: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    label: str | None = None
    deployed: bool | None = None
    ignore: bool = False
