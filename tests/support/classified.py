from toolcrib.listing import ToolSpec
from toolcrib.policy import classify


def tool(name, description="", required=(), hints=None, **properties):
    schema = {"properties": {key: {"type": "string"} for key in required} | properties, "required": list(required)}
    return ToolSpec({"name": name, "description": description, "inputSchema": schema, "annotations": hints})


def judged(spec, *others, **options):
    return classify([spec, *others], **options)[spec.name]
