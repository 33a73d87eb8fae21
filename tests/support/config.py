"""Writing config files and loading them."""

import json

from toolcrib.config import load_config
from toolcrib.home import Home


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(content, indent=2) if isinstance(content, dict) else content
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def load(path, content):
    return load_config(write(path, content), Home.find())


def connectors(path, content):
    return {connector.name: connector for connector in load(path, content).connectors}
