"""From what people pass as `toolcrib.open(connectors=[...])` to a config and a connector."""

from collections.abc import Callable, Mapping

from toolcrib.catalog.descriptions import ConnectorDescription
from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.base import Connector
from toolcrib.connectors.functions.connector import FunctionConnector
from toolcrib.connectors.functions.declared import Functions, identity_configs, merged, options_of
from toolcrib.connectors.functions.entries import description_entries, function_entries
from toolcrib.errors import ConfigError

Factory = Callable[[ConnectorConfig], Connector]


def as_connector(source: object) -> tuple[ConnectorConfig, Factory]:
    """The config to resolve, and what makes the connector from the resolved config."""
    if isinstance(source, Functions):
        return _of_functions(source)
    if isinstance(source, ConnectorDescription | Mapping):
        described = ConnectorDescription.coerce(source)
        return ConnectorConfig(described.name), lambda config: FunctionConnector(
            config, lambda: (description_entries(described), described.instructions)
        )
    if isinstance(source, FunctionConnector):

        def adopt(config: ConnectorConfig) -> Connector:
            source.config = config
            return source

        return source.config, adopt
    raise ConfigError(
        f"A {type(source).__name__} is not a connector. Pass toolcrib.Functions(name, [functions]),"
        " a ConnectorDescription or a FakeConnector."
    )


def _of_functions(source: Functions) -> tuple[ConnectorConfig, Factory]:
    functions = [source.functions] if callable(source.functions) else list(source.functions)
    if strays := [each for each in functions if not callable(each)]:
        raise ConfigError(f"Connector {source.name!r} takes functions, and was given a {type(strays[0]).__name__}.")
    named = [each for options in map(options_of, functions) if options for each in options.identities]
    config = ConnectorConfig(
        source.name,
        description=source.description,
        display_name=source.display_name,
        category=source.category,
        plugin=source.plugin,
        builtin=source.builtin,
        timeout=source.timeout,
        identities=merged([*identity_configs(source.identities), *named]),
    )
    return config, lambda resolved: FunctionConnector(resolved, lambda: (function_entries(functions), ""))
