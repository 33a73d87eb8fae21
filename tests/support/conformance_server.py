"""The fixture that the conformance suite's server scenarios ask for, as a stdio server."""

import json
import sys

from tests.support import ROOT, mock_server

IMAGE = {"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"}
AUDIO = {"type": "audio", "data": "UklGRg==", "mimeType": "audio/wav"}
COMMAND = {"command": sys.executable, "args": ["-m", __spec__.name], "cwd": str(ROOT)}


def text(words):
    return {"type": "text", "text": words}


def embedded(uri):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": "Inside."}}


def giving(*blocks, **rest):
    return {"result": {"content": list(blocks), **rest}}


def asking(**properties):
    return {"elicit": {"message": "Fill this in.", "requestedSchema": {"type": "object", "properties": properties}}}


LETTERS = {"type": "string", "enum": ["a", "b"]}
TITLED = [{"const": "a", "title": "A"}, {"const": "b", "title": "B"}]
TOOLS = {
    "test_simple_text": giving(text("Plain.")),
    "test_image_content": giving(IMAGE),
    "test_audio_content": giving(AUDIO),
    "test_embedded_resource": giving(embedded("test://embedded-resource")),
    "test_multiple_content_types": giving(text("Mixed."), IMAGE, embedded("test://mixed-content-resource")),
    "test_error_handling": giving(text("It failed on purpose."), isError=True),
    "test_tool_with_progress": {"progress": 3, "delay": 0.15},
    "test_elicitation": asking(username={"type": "string"}, email={"type": "string"}),
    "test_elicitation_sep1034_defaults": asking(
        name={"type": "string", "default": "John Doe"},
        age={"type": "integer", "default": 30},
        score={"type": "number", "default": 95.5},
        status={"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        verified={"type": "boolean", "default": True},
    ),
    "test_elicitation_sep1330_enums": asking(
        untitledSingle=LETTERS,
        titledSingle={"type": "string", "oneOf": TITLED},
        legacyEnum={**LETTERS, "enumNames": ["A", "B"]},
        untitledMulti={"type": "array", "items": LETTERS},
        titledMulti={"type": "array", "items": {"anyOf": TITLED}},
    ),
}
PROMPTS = {
    "test_simple_prompt": lambda _: [text("Plain.")],
    "test_prompt_with_arguments": lambda given: [text(json.dumps(given))],
    "test_prompt_with_embedded_resource": lambda given: [embedded(given["resourceUri"])],
    "test_prompt_with_image": lambda _: [IMAGE],
}
SPEC = {
    "tools": [{"name": name, "description": name, "does": does} for name, does in TOOLS.items()],
    "prompts": [{"name": name, "description": name} for name in PROMPTS],
    "resources": [{"uri": f"test://static-{kind}", "name": kind, "description": kind} for kind in ("text", "binary")],
    "resourceTemplates": [{"uriTemplate": "test://template/{id}/data", "name": "data"}],
}


class Fixture(mock_server.Server):
    def answer(self, request_id, method, params, send):
        if method == "prompts/get":
            blocks = PROMPTS[params["name"]](params.get("arguments"))
            return {"messages": [{"role": "user", "content": block} for block in blocks]}
        if method == "resources/read":
            uri = params["uri"]
            body = {"blob": IMAGE["data"]} if uri.endswith("binary") else {"text": f"The text at {uri}."}
            return {"contents": [{"uri": uri, "mimeType": "text/plain", **body}]}
        if method == "completion/complete":
            return {"completion": {"values": [params["argument"]["value"] + "!"]}}
        return super().answer(request_id, method, params, send)


if __name__ == "__main__":
    mock_server.Server = Fixture
    mock_server.main(json.dumps(SPEC))
