"""Writing config files and loading them."""

import json

from click.testing import CliRunner

from toolcrib.cli.app import toolcrib
from toolcrib.config import load_config
from toolcrib.config.dialects import CLIENTS
from toolcrib.config.places import user_files
from toolcrib.environment import Environment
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


def file_of(client):
    return user_files(CLIENTS[client], Environment.current())[0]


def give(client, **servers):
    return write(file_of(client), {CLIENTS[client].section: servers})


def run(*args):
    return json.loads(CliRunner().invoke(toolcrib, [*args, "--yes", "--json"], catch_exceptions=False).stdout)


def loaded(path=None):
    return {connector.name: connector for connector in load_config(path, Home.find()).connectors}
