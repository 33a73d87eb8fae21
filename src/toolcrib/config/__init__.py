"""Our config file and other clients' files: loading, resolving and editing them."""

from toolcrib.config.credentials import looks_secret
from toolcrib.config.editing import add_connector, remove_connector
from toolcrib.config.loading import adhoc_config, load_config
from toolcrib.config.model import Config, ConnectorConfig
from toolcrib.config.rendering import connector_table, shown_connector, toml_table
from toolcrib.config.resolution import expand, identity_advice, resolve

__all__ = [
    "Config",
    "ConnectorConfig",
    "add_connector",
    "adhoc_config",
    "connector_table",
    "expand",
    "identity_advice",
    "load_config",
    "looks_secret",
    "remove_connector",
    "resolve",
    "shown_connector",
    "toml_table",
]
