"""The names that a script has, lacks, and declares."""

from collections.abc import Iterator

from tree_sitter import Node

from toolcrib.sandbox.javascript.syntax import parts

GLOBALS = frozenset(
    """
    AggregateError Array ArrayBuffer BigInt BigInt64Array BigUint64Array Boolean DataView Date Error EvalError
    Float32Array Float64Array Function Infinity Int16Array Int32Array Int8Array Intl Iterator JSON Map Math NaN Number
    Object Promise Proxy RangeError ReferenceError Reflect RegExp Set String Symbol SyntaxError TextDecoder
    TextEncoder ToolError TypeError URIError URL URLSearchParams Uint16Array Uint32Array Uint8Array Uint8ClampedArray
    WeakMap WeakSet arguments atob btoa clearInterval clearTimeout console crypto decodeURI decodeURIComponent
    encodeURI encodeURIComponent escape eval globalThis input isFinite isNaN parseFloat parseInt performance
    queueMicrotask setInterval setTimeout structuredClone unescape
    """.split()  # noqa: SIM905
)

_USE_TOOLS = "A script reaches files, the network and the environment only through tools: use `codemode.search`."
INSTEAD = {
    **dict.fromkeys(("require", "process", "fetch", "XMLHttpRequest", "WebSocket", "Deno", "Bun"), _USE_TOOLS),
    **dict.fromkeys(("module", "exports"), "The last expression, or a `return`, is the result."),
    "Buffer": "Use `TextEncoder`, `TextDecoder`, `btoa` and `atob`.",
    "AbortController": "Use `Promise.race` with a timer.",
    **dict.fromkeys(("crypto.subtle", "crypto.createHash"), "Compare the texts, or send Python and use `hashlib`."),
    "print": "Use `console.log`.",
}

_DECLARING_FIELD = {
    **dict.fromkeys(("variable_declarator", "enum_declaration", "class", "class_declaration"), "name"),
    **dict.fromkeys(("abstract_class_declaration", "function_declaration", "function_expression"), "name"),
    **dict.fromkeys(("generator_function", "generator_function_declaration"), "name"),
    **dict.fromkeys(("required_parameter", "optional_parameter"), "pattern"),
    **dict.fromkeys(("arrow_function", "catch_clause"), "parameter"),
    **dict.fromkeys(("for_in_statement", "assignment_expression"), "left"),
}


def declared_by(node: Node) -> Iterator[Node]:
    if field := _DECLARING_FIELD.get(node.type):
        yield from _names_in(node.child_by_field_name(field))


def _names_in(pattern: Node | None) -> Iterator[Node]:
    if pattern is None:
        return
    match pattern.type:
        case "identifier" | "type_identifier" | "shorthand_property_identifier_pattern":
            yield pattern
        case "object_pattern" | "array_pattern" | "rest_pattern":
            for child in parts(pattern):
                yield from _names_in(child)
        case "pair_pattern":
            yield from _names_in(pattern.child_by_field_name("value"))
        case "assignment_pattern" | "object_assignment_pattern":
            yield from _names_in(pattern.child_by_field_name("left"))
