"""A ticket desk that speaks MCP on stdio and keeps its tickets in SQLite: `python desk.py FILE`.

It gives no safety hints, so every class that the demo shows is inferred. It needs only the standard library.
"""

import contextlib
import json
import sqlite3
import sys
from typing import Any

Json = dict[str, Any]

_REVISION = "2025-06-18"
_FIRST_TICKETS = [
    ("Checkout fails with a saved card", "open", "high"),
    ("Export the monthly report as CSV", "open", "low"),
    ("WIN A FREE CRUISE!!!", "open", "low"),
]
_ID = {"id": {"type": "integer"}}
_FIELDS = {
    "title": {"type": "string"},
    "status": {"type": "string", "enum": ["open", "closed"]},
    "priority": {"type": "string", "enum": ["low", "high"]},
}


def _object(properties: Json, *required: str) -> Json:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def _tool(name: str, description: str, takes: Json, gives: Json) -> Json:
    return {"name": name, "description": description, "inputSchema": takes, "outputSchema": gives}


_TICKET = _object(_ID | _FIELDS, *_ID, *_FIELDS)
_TOOLS = [
    _tool("list_tickets", "List all tickets.", _object({}), _object({"tickets": {"type": "array", "items": _TICKET}})),
    _tool("get_ticket", "Get one ticket by its id.", _object(_ID, "id"), _TICKET),
    _tool("create_ticket", "Create a ticket.", _object({"title": _FIELDS["title"]}, "title"), _TICKET),
    _tool("update_ticket", "Change a ticket's title, status or priority.", _object(_ID | _FIELDS, "id"), _TICKET),
    _tool("delete_ticket", "Delete a ticket for good.", _object(_ID, "id"), _object({"deleted": _ID["id"]})),
]


class Desk:
    def __init__(self, file: str) -> None:
        self._db = sqlite3.connect(file, isolation_level=None)
        self._db.row_factory = sqlite3.Row
        if self._db.execute("PRAGMA user_version").fetchone()[0] == 0:
            self._db.execute("BEGIN")
            self._db.execute("CREATE TABLE tickets (id INTEGER PRIMARY KEY AUTOINCREMENT, title, status, priority)")
            self._db.executemany("INSERT INTO tickets VALUES (NULL, ?, ?, ?)", _FIRST_TICKETS)
            self._db.execute("PRAGMA user_version = 1")
            self._db.execute("COMMIT")

    def close(self) -> None:
        self._db.close()

    def list_tickets(self) -> Json:
        return {"tickets": [dict(row) for row in self._db.execute("SELECT * FROM tickets")]}

    def get_ticket(self, id: int | None) -> Json:
        if (row := self._db.execute("SELECT * FROM tickets WHERE id = ?", [id]).fetchone()) is None:
            raise LookupError(f"Ticket {id} was not found.")
        return dict(row)

    def create_ticket(self, title: str) -> Json:
        return self.get_ticket(
            self._db.execute("INSERT INTO tickets VALUES (NULL, ?, 'open', 'low')", [title]).lastrowid
        )

    def update_ticket(self, id: int, **changed: str) -> Json:
        self._db.execute(
            "UPDATE tickets SET title = :title, status = :status, priority = :priority WHERE id = :id",
            self.get_ticket(id) | changed,
        )
        return self.get_ticket(id)

    def delete_ticket(self, id: int) -> Json:
        self._db.execute("DELETE FROM tickets WHERE id = :id", self.get_ticket(id))
        return {"deleted": id}


def _answer(desk: Desk, method: str, params: Json) -> Json:
    if method == "initialize":
        server = {"name": "desk", "version": "1"}
        return {"result": {"protocolVersion": _REVISION, "capabilities": {"tools": {}}, "serverInfo": server}}
    if method in ("tools/list", "ping"):
        return {"result": {"tools": _TOOLS} if method == "tools/list" else {}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "Method not found"}}
    if not any(tool["name"] == params.get("name") for tool in _TOOLS):
        return {"error": {"code": -32602, "message": "Unknown tool"}}
    try:
        value = getattr(desk, params["name"])(**params.get("arguments", {}))
    except (LookupError, TypeError, OverflowError, sqlite3.Error) as error:
        return {"result": {"content": [{"type": "text", "text": str(error)}], "isError": True}}
    return {"result": {"content": [{"type": "text", "text": json.dumps(value)}], "structuredContent": value}}


def main(file: str) -> None:
    with contextlib.closing(Desk(file)) as desk:
        for message in map(json.loads, sys.stdin.buffer):
            if "id" in message and "method" in message:
                reply = _answer(desk, message["method"], message.get("params") or {})
                print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
