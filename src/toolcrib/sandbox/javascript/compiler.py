"""From a script to the body of an async function, in which `$tc` is the runtime and every line is where it was."""

import json
from collections import defaultdict

from tree_sitter import Node

from toolcrib.sandbox.base import ScriptError, StaticCall
from toolcrib.sandbox.checking import Namespaces
from toolcrib.sandbox.javascript import awaiting, locales, look_ahead, typescript
from toolcrib.sandbox.javascript.names import GLOBALS, INSTEAD, declared_by
from toolcrib.sandbox.javascript.positions import LineMarks
from toolcrib.sandbox.javascript.syntax import Edits, line_of, literal, parse, part, parts, text_of, walk
from toolcrib.sandbox.limits import failure
from toolcrib.suggest import did_you_mean

_UNSUPPORTED = {
    "import_statement": "`import`. Connectors are globals: call `await connector.tool({...})`",
    "import": "`import`. Connectors are globals: call `await connector.tool({...})`",
    "internal_module": "namespaces. Use a plain object",
    "decorator": "decorators. Call the function yourself",
}
_HANDLERS = frozenset({"catch", "allSettled", "any"})


def compile_script(code: str, namespaces: Namespaces, looks_ahead: bool) -> tuple[str, tuple[StaticCall, ...]]:
    compiler = _Compiler(code, namespaces)
    return compiler.compile(looks_ahead), tuple(compiler.calls)


class _Compiler:
    """Scopes are not told apart. Where a name may be a variable or a connector, the runtime looks."""

    def __init__(self, code: str, namespaces: Namespaces) -> None:
        self.calls: list[StaticCall] = []
        self._namespaces = namespaces
        self._root = parse(code)
        self._edits = Edits(code)
        self._marks = LineMarks(self._edits)
        self._nodes = list(walk(self._root, typescript.TYPES))
        self._declared: set[str] = set()
        self._own_methods: set[str] = set()
        self._uses: defaultdict[str, list[Node]] = defaultdict(list)
        self._resolved: set[Node] = set()
        for node in self._nodes:
            for name in declared_by(node):
                self._declared.add(text_of(name))
                self._resolved.add(name)
            if node.type in ("method_definition", "pair"):
                self._own_methods.add(text_of(node.named_child(0)))
            elif node.type in ("identifier", "shorthand_property_identifier") and node not in self._resolved:
                self._uses[text_of(node)].append(node)

    def compile(self, looks_ahead: bool) -> str:
        self._return_last(self._root)
        for node in self._nodes:
            typescript.erase(node, self._edits)
            self._marks.statement(node)
            if looks_ahead:
                look_ahead.guard(node, self._edits)
            match node.type:
                case "member_expression":
                    locales.check(node)
                    self._member(node)
                case "call_expression":
                    self._call(node)
                case "identifier" | "shorthand_property_identifier" if node not in self._resolved:
                    self._name(node)
                case "export_statement" | "hash_bang_line":
                    self._unexport(node)
                case "await_expression" if not awaiting.can_await(node):
                    message = "SyntaxError: `await` is only allowed at the top level and in an `async` function."
                    raise failure("syntax_error", message, line_of(node))
                case "throw_statement":
                    self._edits.wrap(parts(node)[0], f" $tc.thrown({line_of(node)}, ", ")")
                case kind if kind in _UNSUPPORTED:
                    raise failure("unsupported", f"The sandbox has no {_UNSUPPORTED[kind]}.", line_of(node))
        return self._edits.apply()

    def _return_last(self, block: Node | None) -> None:
        body = [statement for statement in parts(block) if statement.type != "empty_statement"]
        if body:
            self._return(body[-1])

    def _return(self, last: Node) -> None:
        match last.type:
            case "expression_statement":
                self._edits.wrap(parts(last)[0], "return (", ")")
            case "lexical_declaration" if text_of(part(parts(last)[-1], "name")) == "result":
                self._edits.wrap(last, "", ";return result;")
            case "export_statement":
                if value := last.child_by_field_name("value"):
                    self._edits.wrap(value, "return (", ")")
                elif declaration := last.child_by_field_name("declaration"):
                    self._return(declaration)
            case "function_declaration" if len(self._uses[name := text_of(part(last, "name"))]) == 0:
                if not parts(part(last, "parameters")):
                    self._edits.wrap(last, "", f";return {name};")
            case "statement_block" if last.parent == self._root and _is_shorthand_object(last):
                self._edits.wrap(last, "return (", ")")
            case "statement_block" | "else_clause":
                self._return_last(last)
            case "catch_clause":
                self._return(part(last, "body"))
            case "if_statement" | "try_statement":
                for field in ("consequence", "alternative", "body", "handler"):
                    if branch := last.child_by_field_name(field):
                        self._return(branch)

    def _unexport(self, node: Node) -> None:
        has_code = node.child_by_field_name("declaration") or node.child_by_field_name("value")
        for word in [child for child in node.children if child.type in ("export", "default")] if has_code else [node]:
            self._edits.replace(word)

    def _call(self, node: Node) -> None:
        """A failure in a promise that nothing waits for must still end the run."""
        function = part(node, "function")
        if node.parent and node.parent.type == "expression_statement" and function.type != "super":
            self._edits.wrap(node, "$tc.floating(", ")")
        if text_of(function.child_by_field_name("property")) == "forEach":
            for callback in parts(part(node, "arguments"))[:1]:
                if callback.type != "spread_element":
                    self._edits.wrap(callback, "$tc.watched(", ")")

    def _member(self, node: Node) -> None:
        owner = part(node, "object")
        if owner.type != "identifier":
            return
        name, member, line = text_of(owner), text_of(part(node, "property")), line_of(node)
        if f"{name}.{member}" in INSTEAD and name not in self._declared and not self._namespaces.has(name):
            raise self._undefined(f"{name}.{member}", line)
        call = awaiting.call_of(node)
        taken = name in self._declared or name in GLOBALS
        if not self._namespaces.has(name):
            if taken or call is None or name in INSTEAD:
                return
        elif taken:
            if call is None:
                return
            listed, awaited = self._namespaces.has(name, member), awaiting.is_awaited(node, call)
            if not (listed and awaited) or member in self._own_methods:
                if listed or awaited:
                    self._edits.replace(node, f'$tc.either(() => {name}, "{name}", "{member}", {line})')
                return
        self._resolved.add(owner)
        if call is not None:
            self.calls.append(_static_call(f"{name}.{member}", call))
            if not awaiting.is_awaited(node, call):
                awaiting.add_await(call, self._uses, self._edits)
        self._edits.replace(node, f'$tc.tool("{name}.{member}", {line})')

    def _name(self, node: Node) -> None:
        name, parent = text_of(node), node.parent
        if name in self._declared and not self._namespaces.has(name):
            self._marks.variable(node)
        if name in self._declared or name in GLOBALS or parent is None:
            return
        if self._namespaces.has(name) and awaiting.call_of(node) is None:
            key = f"{name}: " if node.type != "identifier" else ""
            self._edits.replace(node, f"{key}$tc.connector({json.dumps(name)})")
        elif text_of(parent.child_by_field_name("operator")) != "typeof":
            raise self._undefined(name, line_of(node))

    def _undefined(self, name: str, line: int) -> ScriptError:
        if self._namespaces.has(name):
            return failure("unsupported", f"`{name}` is a connector. Call a tool: `await {name}.TOOL({{...}})`.", line)
        if name in INSTEAD:
            return failure("unsupported", f"The sandbox has no `{name}`. {INSTEAD[name]}", line)
        hint = "Nothing carries over from earlier scripts, and a tool is called as `connector.tool({...})`."
        hint = did_you_mean(name, sorted(self._declared | GLOBALS), "`{}`", likeness=0.7) or hint
        return failure("script_error", f"ReferenceError: {name} is not defined. {hint}", line)


def _is_shorthand_object(block: Node) -> bool:
    """`{a, b}` is a block to the grammar."""
    return all(name.strip().isidentifier() for name in text_of(block)[1:-1].split(","))


def _static_call(name: str, call: Node) -> StaticCall:
    try:
        args = tuple(literal(arg) for arg in parts(part(call, "arguments")))
    except ValueError:
        args = None
    return StaticCall(name, line_of(call), args, guarded=_is_guarded(call))


def _is_guarded(node: Node) -> bool:
    while parent := node.parent:
        if parent.type == "try_statement" and node == part(parent, "body") and parent.child_by_field_name("handler"):
            return True
        if parent.type == "call_expression":
            method = part(parent, "function").child_by_field_name("property")
            if text_of(method) in _HANDLERS:
                return True
        node = parent
    return False
