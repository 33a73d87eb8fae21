"""The tools of a module or file named in the config."""

import hashlib
import importlib
import importlib.util
import inspect
import json
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from toolcrib.config.model import ConnectorConfig
from toolcrib.connectors.functions.connector import FunctionConnector, Loaded
from toolcrib.connectors.functions.declared import has_source, options_of
from toolcrib.connectors.functions.entries import function_entries
from toolcrib.errors import ConnectorError
from toolcrib.listing import Problem
from toolcrib.text import decode


class ModuleConnector(FunctionConnector):
    """Lists the functions marked with `@tool` or, where there are none, the module's own public functions."""

    def __init__(self, config: ConnectorConfig) -> None:
        super().__init__(config, self._read)
        self._module: ModuleType | None = None

    def _read(self) -> Loaded:
        target = self.config.python or ""
        try:
            self._module = self._module or _load(
                self.config.environment.expand_user(target), self.config.directory.absolute()
            )
        except (Exception, SystemExit) as error:
            raise ConnectorError(f"Could not load {target}: {_reason(error)}") from error
        functions = _functions(self._module)
        if not functions:
            raise ConnectorError(f"{target} has no tools. Mark its functions with @toolcrib.tool.")
        return [*function_entries(functions), *self._unread_sources(functions)], inspect.getdoc(self._module) or ""

    def _unread_sources(self, functions: list[Callable[..., Any]]) -> Iterator[Problem]:
        """A module is loaded after the config's secrets were read, so it cannot add a source of its own."""
        configured = {identity.name for identity in self.config.identities}
        for options in filter(None, map(options_of, functions)):
            for identity in options.identities:
                if has_source(identity) and identity.name not in configured:
                    configured.add(identity.name)
                    yield Problem(identity.name, "a module cannot name an identity's source; put it in the config")


def _load(target: str, directory: Path) -> ModuleType:
    if not target.lower().endswith(".py") and all(part.isidentifier() for part in target.split(".")):
        beside = directory / f"{target}.py"
        if "." not in target and beside.is_file():
            return _load_file(beside)
        _make_importable(directory)
        return importlib.import_module(target)
    path = directory / target
    return _load_file(path / "__init__.py" if path.is_dir() else path)


def _load_file(path: Path) -> ModuleType:
    """Under a name made from its path, so that two files called tools.py, or one called json.py, hide nothing."""
    data = path.read_bytes()
    # Python reads a coding line itself, but not UTF-16.
    source = data if json.detect_encoding(data) == "utf-8" else decode(data, str(path))
    name = f"toolcrib_tools_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None:
        raise ImportError("its name must end in .py")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    _make_importable(path.parent)
    # From source: cached bytecode can miss an edit made within the same second.
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def _make_importable(folder: Path) -> None:
    """Last on the path, so that nothing there replaces a module that the gateway uses."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def _functions(module: ModuleType) -> list[Callable[..., Any]]:
    members = vars(module)
    found = [member for member in members.values() if options_of(member)]
    if not found and "__all__" in members:
        found = [members[name] for name in members["__all__"] if inspect.isfunction(members.get(name))]
    elif not found:
        public = (member for name, member in members.items() if not name.startswith("_"))
        found = [each for each in public if inspect.isfunction(each) and each.__module__ == module.__name__]
    return list({id(function): function for function in found}.values())


def _reason(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    place = f" ({Path(frames[0].filename).name}, line {frames[0].lineno})" if frames else ""
    advice = f" Install it for {sys.executable}, or check the name." if isinstance(error, ModuleNotFoundError) else ""
    return f"{type(error).__name__}: {error}{place}.{advice}"
