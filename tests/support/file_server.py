"""A local MCP server that no pack knows, and that really writes files."""

import json
import os
import shutil
import sys
from pathlib import Path


def save(path, text="", backup=None):
    Path(path).expanduser().write_text(text)


def move_item(old, new):
    shutil.move(old, new)


def store_note(folder, name, text=""):
    Path(folder, name).write_text(text)


def run_shell(command, cwd=None):
    return "not run"


def read_note(name):
    return Path(name).read_text(errors="replace")


def save_elsewhere(path):
    return None


TOOLS = {each.__name__: each for each in (save, move_item, store_note, run_shell, read_note, save_elsewhere)}


def answer(method, params):
    if method == "initialize":
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "files"}}
    if method == "tools/list":
        names = {name: tool.__code__.co_varnames[: tool.__code__.co_argcount] for name, tool in TOOLS.items()}
        schemas = {name: {each: {"type": "string"} for each in own} for name, own in names.items()}
        return {"tools": [{"name": name, "inputSchema": {"properties": own}} for name, own in schemas.items()]}
    return {"content": [{"type": "text", "text": TOOLS[params["name"]](**params["arguments"]) or os.getcwd()}]}


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            try:
                body = {"result": answer(message["method"], message.get("params"))}
            except Exception as error:
                body = {"error": {"code": -32601, "message": str(error)}}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **body}), flush=True)
