"""Every reason that downwind could not run. Each names the cause and, in `hint`, the fix."""


class DownwindError(Exception):
    """The root of all errors that downwind raises on purpose."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class ConfigError(DownwindError):
    """A setting or an option is wrong."""


class InputError(DownwindError):
    """A file or a name that the user gave cannot be used."""


class MissingExtraError(DownwindError):
    """An optional dependency is not installed."""


class CatalogError(DownwindError):
    """The catalog cannot be opened, read or written."""


class WriteRefusedError(CatalogError):
    """The catalog answered, and will not take this write."""


class VersionConflictError(CatalogError):
    """The aspect is no longer at the version that a write was conditional on."""


class ProjectError(DownwindError):
    """A revision of the SQL project cannot be read."""


class WarehouseError(DownwindError):
    """A warehouse cannot be reached, or refused a query."""


class QueryFailedError(WarehouseError):
    """A query failed, and the warehouse's words are withheld because they may quote a row."""


class QueryTimeoutError(WarehouseError):
    """A warehouse did not answer a query in time."""


class ServiceError(DownwindError):
    """MLflow, GitHub, GitLab, Slack or a language model failed."""
