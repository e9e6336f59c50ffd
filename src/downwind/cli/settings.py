"""The settings of every command but `review`, which finds its own beside the project."""

from pathlib import Path

from downwind.cli.logs import LOGGER
from downwind.config import Config, load_config
from downwind.publish.pull_request import current_base


def trusted_settings(config_file: Path | None) -> Config:
    """In a pull request's CI they are not the request's to choose, since they say where secrets are sent."""
    if config_file is None and (base := current_base()):
        from downwind.checks.review.request import despite_edits

        if trusted := despite_edits(base):
            LOGGER.warning("This change edits downwind.toml. Its connections and limits count once it is merged.")
            return trusted
    return load_config(config_file)
