"""A ticket desk in memory that records its calls, and ways to write configs for servers."""

import asyncio
import json

from toolcrib.testing import FakeConnector

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def takes(optional=(), **properties):
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


class Desk(FakeConnector):
    """Nothing here is declared safe: `get_ticket` is inferred a read, `update_ticket` undoable, the rest gated."""

    def __init__(self):
        super().__init__("desk")
        self.tickets = {n: {"id": n, "title": f"Ticket {n}", "status": "open"} for n in (1, 2, 3)}
        change = takes(("title", "status"), id=NUMBER, title=TEXT, status=TEXT)
        self.add("get_ticket", self._get, description="Get a ticket.", input_schema=takes(id=NUMBER))
        self.add("update_ticket", self._update, description="Update a ticket.", input_schema=change)
        self.add("delete_ticket", self._delete, description="Delete a ticket.", input_schema=takes(id=NUMBER))
        self.add("send_email", {"sent": True}, description="Send an email.", input_schema=takes(to=TEXT))

    def called(self, method):
        return [call.arguments for call in self.calls if call.method == method]

    async def _get(self, arguments):
        if arguments["id"] not in self.tickets:
            raise LookupError(f"ticket {arguments['id']} not found")
        return dict(self.tickets[arguments["id"]])

    async def _update(self, arguments):
        await asyncio.sleep(0)
        self.tickets[arguments["id"]] |= arguments
        return dict(self.tickets[arguments["id"]])

    async def _delete(self, arguments):
        return {"deleted": self.tickets.pop(arguments["id"])["id"]}


def connector_toml(name, command, **settings):
    settings = {"command": command[0], "args": [str(each) for each in command[1:]], **settings}
    return f"[connectors.{json.dumps(name)}]\n" + "".join(
        f"{key} = {_toml(value)}\n" for key, value in settings.items()
    )


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)


async def eventually(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.02)
