"""A stdio MCP server for tests, driven by a JSON spec. It uses the standard library only, and starts in about 30 ms.

    from tests.support import mock_server

    log = tmp_path / "log"
    spec = {"log": log, "tools": [{"name": "get_count", "does": {"count": True}}]}
    mock_server.command(spec)   # [python, ...]; a Path in place of the spec is a JSON file, read at each launch
    mock_server.entry(spec)     # {"command", "args"}, for an `mcpServers` file
    mock_server.launches(log)   # the pid of each launch
    mock_server.calls(log)      # [(tool name, arguments), ...] for each call that acted
    mock_server.received(log, "notifications/cancelled")   # the messages with that method

The spec; every key is optional:

    era           "legacy" (default), "modern" (2026-07-28 only) or "both"
    revision      what `initialize` answers with (default 2025-11-25)
    probe         what a legacy server does on `server/discover`: "error" (default), "ignore" or "exit"
    tools         MCP tool objects, or bare names. `inputSchema` defaults to any object; `does` is described below
    resources, resourceTemplates, prompts, instructions    listed as they are; a resource's `text` is what it reads as
    page_size     entries on a page;  repeat_cursor: every page is the first, and has the same cursor
    pages         {cursor: [tool names, next cursor]} in place of that, beginning at "first"
    ttl_ms        `ttlMs` of the lists
    errors        {method: message} to fail;  hang: [method, ...] never to answer
    start_delay   seconds before it reads anything;  exit_at_start: a status;  stderr: text written at launch
    noise         text written to stdout before each message, as Latin-1; without a newline it is glued on
    ignore_eof, ignore_term    stay alive after the end of input, or after SIGTERM
    log           a file that gets a JSON line for each launch, message and call

A tool's `does`, in the order in which they happen. With none, the tool returns its arguments as JSON text.

    crash: "before"      exit without acting (a call "acts" when it is logged)
    progress: N          report N steps, spread over `delay`
    delay: SECONDS       sleep; cancelling the call ends it
    elicit: PARAMS       ask, in the way of the era, and return the answer as JSON text
    roots: true          ask for the client's roots, in the way of the era, and return them as JSON text
    ask: METHOD          send that request to the client, and return its whole reply as JSON text
    add_tools, remove_tools    change the list and send a notice (`silently: true` sends none)
    crash: "after"       exit after acting, without a reply
    error: {code, message}     a JSON-RPC error
    result: OBJECT       that MCP result;  text: TEXT;  json: VALUE, as text;  size: N characters of text
    count: true          how often this process has run the tool, as text
    environment: true    {"env", "cwd", "pid"} as JSON text
"""

import itertools
import json
import os
import signal
import sys
import threading
import time

MODERN = "2026-07-28"
META = "io.modelcontextprotocol/"
LISTS = {
    "tools/list": "tools",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "prompts/list": "prompts",
}


def command(spec):
    argument = json.dumps(spec, default=str) if isinstance(spec, dict) else str(spec)
    return [sys.executable, "-I", "-S", __file__, argument]


def entry(spec):
    program, *args = command(spec)
    return {"command": program, "args": args}


def launches(log):
    return _records(log, "launch")


def calls(log):
    return [tuple(call) for call in _records(log, "call")]


def received(log, method):
    return [message for message in _records(log, "received") if message.get("method") == method]


def _records(log, kind):
    if not os.path.exists(log):
        return []
    with open(log, encoding="utf-8") as file:
        whole = (line for line in file if line.endswith("\n"))  # The server may be in the middle of the last one.
        return [record[kind] for record in map(json.loads, whole) if kind in record]


def _text(value):
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}]}


def _tool(tool):
    tool = {"name": tool} if isinstance(tool, str) else tool
    return {"inputSchema": {"type": "object"}, **tool}


class Refusal(Exception):
    def __init__(self, code, message, data=None):
        self.error = {"code": code, "message": message, **({"data": data} if data else {})}


class Cancelled(Exception):
    pass


class Server:
    """The protocol, apart from any transport. `send` takes each message that the server has for the client."""

    def __init__(self, spec):
        self.spec = spec
        self.era = spec.get("era", "legacy")
        self.tools = [_tool(tool) for tool in spec.get("tools", [])]
        self.counts = {}
        self.cancelled = {}
        self.questions = {}
        self.question_ids = itertools.count(1)
        self.notify = None

    def log(self, **record):
        if "log" in self.spec:
            with open(self.spec["log"], "ab", buffering=0) as file:
                file.write(json.dumps(record).encode() + b"\n")

    def handle(self, message, send):
        self.log(received=message)
        method, params = message.get("method"), message.get("params", {})
        if method is None:
            self.questions.pop(message["id"])(message)
        elif method == "notifications/cancelled":
            self.cancelled.setdefault(params["requestId"], threading.Event()).set()
        elif method == "subscriptions/listen":
            self.notify = send
            send({"method": "notifications/subscriptions/acknowledged", "params": params})
        elif "id" in message and method not in self.spec.get("hang", []):
            try:
                result = self.answer(message["id"], method, params, send)
                send(
                    {
                        "id": message["id"],
                        "result": {"resultType": "complete", **result} if self.era == "modern" else result,
                    }
                )
            except Refusal as refusal:
                send({"id": message["id"], "error": refusal.error})
            except Cancelled:
                pass

    def answer(self, request_id, method, params, send):
        if method in self.spec.get("errors", {}):
            raise Refusal(-32603, self.spec["errors"][method])
        if method in ("initialize", "server/discover"):
            return self.greet(method)
        if self.era == "modern" and params.get("_meta", {}).get(META + "protocolVersion") != MODERN:
            raise Refusal(-32602, "The request has no protocol version")
        if method in LISTS:
            if pages := self.spec.get("pages"):
                if (page := pages.get(params.get("cursor", "first"))) is None:
                    raise Refusal(-32602, "Invalid cursor")
                return {"tools": [_tool(name) for name in page[0]], "nextCursor": page[1]}
            return self.page(LISTS[method], int(params.get("cursor", 0)))
        if method == "tools/call":
            return self.call(request_id, params, send)
        if method == "resources/read":
            found = [one for one in self.spec.get("resources", []) if one["uri"] == params["uri"]]
            if not found:
                raise Refusal(-32002, "Resource not found")
            return {"contents": [{"uri": params["uri"], "text": found[0].get("text", "")}]}
        if method == "prompts/get":
            text = json.dumps([params["name"], params.get("arguments", {})])
            return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}
        raise Refusal(-32601, "Method not found")

    def greet(self, method):
        if self.era == "both":
            self.era = "legacy" if method == "initialize" else "modern"
        info = {"name": "mock", "version": "1"}
        offered = ["tools", *(kind for kind in ("resources", "prompts") if kind in self.spec)]
        common = {"capabilities": {kind: {"listChanged": True} for kind in offered}}
        common |= {key: self.spec[key] for key in ("instructions",) if key in self.spec}
        if self.era == "modern":
            if method == "initialize":
                raise Refusal(-32022, "Unsupported protocol version", {"supported": [MODERN]})
            return {"supportedVersions": [MODERN], "_meta": {META + "serverInfo": info}, **common}
        if method == "initialize":
            return {"protocolVersion": self.spec.get("revision", "2025-11-25"), "serverInfo": info, **common}
        if self.spec.get("probe") == "exit":
            os._exit(1)
        raise Cancelled if self.spec.get("probe") == "ignore" else Refusal(-32601, "Method not found")

    def page(self, key, start):
        entries = self.tools if key == "tools" else self.spec.get(key, [])
        start = 0 if self.spec.get("repeat_cursor") else start
        end = start + self.spec.get("page_size", len(entries))
        page = {key: [{name: value for name, value in one.items() if name != "does"} for one in entries[start:end]]}
        if end < len(entries) or self.spec.get("repeat_cursor"):
            page["nextCursor"] = str(end)
        if self.era == "modern":
            page |= {"ttlMs": self.spec.get("ttl_ms", 0), "cacheScope": "private"}
        return page

    def does(self, name):
        return next((tool.get("does", {}) for tool in self.tools if tool.get("name") == name), None)

    def call(self, request_id, params, send):
        name, arguments = params["name"], params.get("arguments", {})
        if (does := self.does(name)) is None:
            raise Refusal(-32602, f"Unknown tool: {name}")
        if does.get("crash") == "before":
            os._exit(3)
        if does.keys() & {"elicit", "roots"} and self.era == "modern" and params.get("requestState") != "asked":
            question = {
                "method": "roots/list" if "roots" in does else "elicitation/create",
                "params": does.get("elicit"),
            }
            return {"resultType": "input_required", "inputRequests": {"q": question}, "requestState": "asked"}
        self.log(call=[name, arguments])
        self.counts[name] = self.counts.get(name, 0) + 1
        self.work(does, request_id, params.get("_meta", {}).get("progressToken"), send)
        if does.keys() & {"elicit", "roots"} and self.era == "modern":
            return _text(params["inputResponses"]["q"])
        if "elicit" in does:
            return _text(self.ask("elicitation/create", does["elicit"], send).get("result"))
        if "roots" in does:
            return _text(self.ask("roots/list", {}, send).get("result"))
        if "ask" in does:
            return _text(self.ask(does["ask"], {}, send))
        self.change_tools(does, send)
        if does.get("crash") == "after":
            os._exit(3)
        return self.result(does, name, arguments)

    def work(self, does, request_id, token, send):
        steps = does.get("progress", 0)
        for step in range(steps or ("delay" in does)):
            if self.cancelled.setdefault(request_id, threading.Event()).wait(does.get("delay", 0) / (steps or 1)):
                raise Cancelled
            if steps and token is not None:
                params = {"progressToken": token, "progress": step + 1, "total": steps, "message": f"step {step + 1}"}
                send({"method": "notifications/progress", "params": params})

    def ask(self, method, params, send):
        replies, answered, question_id = [], threading.Event(), next(self.question_ids)
        self.questions[question_id] = lambda reply: (replies.append(reply), answered.set())
        send({"id": question_id, "method": method, "params": params})
        answered.wait()
        return replies[0]

    def change_tools(self, does, send):
        if "add_tools" not in does and "remove_tools" not in does:
            return
        kept = [tool for tool in self.tools if tool.get("name") not in does.get("remove_tools", [])]
        self.tools = kept + [_tool(tool) for tool in does.get("add_tools", [])]
        notify = self.notify if self.era == "modern" else send
        if notify and not does.get("silently"):
            notify({"method": "notifications/tools/list_changed"})

    def result(self, does, name, arguments):
        if "error" in does:
            raise Refusal(**does["error"])
        if "result" in does:
            return does["result"]
        if "size" in does:
            return _text("x" * does["size"])
        if does.get("count"):
            return _text(self.counts[name])
        if does.get("environment"):
            return _text({"env": dict(os.environ), "cwd": os.getcwd(), "pid": os.getpid()})
        return _text(does["text"] if "text" in does else json.dumps(does.get("json", arguments)))


def main(argument):
    if not argument.startswith("{"):
        with open(argument, encoding="utf-8") as file:
            argument = file.read()
    spec = json.loads(argument)
    server, writing = Server(spec), threading.Lock()

    def send(message):
        with writing:
            line = json.dumps({"jsonrpc": "2.0", **message}).encode()
            sys.stdout.buffer.write(spec.get("noise", "").encode("latin-1") + line + b"\n")
            sys.stdout.buffer.flush()

    if spec.get("ignore_term"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    server.log(launch=os.getpid())
    print(spec.get("stderr", ""), end="", file=sys.stderr, flush=True)
    if "exit_at_start" in spec:
        os._exit(spec["exit_at_start"])
    time.sleep(spec.get("start_delay", 0))
    for line in sys.stdin.buffer:
        message = json.loads(line)
        does = server.does(message["params"]["name"]) if message.get("method") == "tools/call" else None
        if does and does.keys() & {"delay", "elicit", "ask", "roots"}:
            threading.Thread(target=server.handle, args=(message, send), daemon=True).start()
        else:
            server.handle(message, send)
    if spec.get("ignore_eof"):
        time.sleep(300)


if __name__ == "__main__":
    main(sys.argv[1])
