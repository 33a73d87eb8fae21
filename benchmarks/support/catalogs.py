"""Generated catalogs: seeded, in the words of business APIs, about 500 bytes a tool."""

import itertools
import random

AREAS = """billing support sales payroll shipping warehouse marketing security network storage identity calendar
research legal travel hiring inventory analytics messaging deployment""".split()  # noqa: SIM905
THINGS = """invoice ticket customer order report contract document project message account device policy payment
employee shipment campaign alert backup cluster meeting budget product review license vendor""".split()  # noqa: SIM905
PARTS = """note owner label status history comment attachment address summary setting member event limit link
version schedule category metric template permission""".split()  # noqa: SIM905
VERBS = ["get", "list", "search", "create", "update", "delete", "archive", "export", "approve", "send"]
PROSE = """active recent draft shared private regional quarterly pending verified external nested primary linked
expired custom default signed public monthly archived team workspace region period folder currency""".split()  # noqa: SIM905

ECHO = {
    "name": "echo",
    "description": "Return the message as it was given.",
    "inputSchema": {"type": "object", "properties": {"message": {"type": "string"}}, "required": ["message"]},
    "annotations": {"readOnlyHint": True},
}


def generated_tools(count):
    """`echo`, then up to 100,000 others. Each entity has all ten verbs, so writes have readers to be paired with."""
    chance = random.Random(1)
    names = itertools.product(AREAS, THINGS, PARTS, VERBS)
    return [ECHO, *(_tool(chance, *words) for words in itertools.islice(names, count - 1))]


def queries(tools, count):
    """Distinct queries, each with the name of a tool that it must find."""
    return [(tool["name"].replace("_", " "), tool["name"]) for tool in random.Random(2).sample(tools[1:], count)]


def as_openapi(tools):
    """A document with an operation for each tool, whose parameters are its body."""
    paths = {}
    for tool in tools:
        body = {"content": {"application/json": {"schema": tool["inputSchema"]}}}
        paths[f"/{len(paths)}"] = {
            "post": {"operationId": tool["name"], "summary": tool["description"], "requestBody": body}
        }
    return {"openapi": "3.1.0", "info": {"title": "Mock", "version": "1"}, "paths": paths}


def _tool(chance, area, thing, part, verb):
    def prose(length):
        return " ".join(chance.sample(PROSE, length))

    properties = {
        f"{thing}_id": {"type": "string", "description": f"The id of the {area} {thing}."},
        part: {"type": "string", "description": f"The {prose(3)} {part}."},
        chance.choice(PROSE): {"type": "boolean", "description": f"Whether it is {prose(2)}."},
    }
    return {
        "name": f"{verb}_{area}_{thing}_{part}",
        "description": f"{verb.title()} the {part} of a {thing} in {area}. Applies to {prose(8)} items.",
        "inputSchema": {"type": "object", "properties": properties, "required": [f"{thing}_id"]},
    }
