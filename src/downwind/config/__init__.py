"""Settings from `downwind.toml`: one module for each part of the file."""

from downwind.config.loading import CONFIG_NAME, ConfigSource, load_config
from downwind.config.settings import Config

__all__ = ["CONFIG_NAME", "Config", "ConfigSource", "load_config"]
