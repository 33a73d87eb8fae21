"""A model API on loopback, so that a real client needs no account. It calls `execute` once, then says "done".

with scripted_model("1 + 1") as model:
    ...  # point the client at model.url
model.requests  # the text of each request: all that the model was shown
"""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_TOOL = re.compile(r'"name":\s*"(\w*toolcrib_+execute)"')
_RESULT = re.compile(r'"(functionResponse|tool_call_id|tool_use_id|function_call_output)"')


def _gemini(tool, arguments):
    part = {"functionCall": {"name": tool, "args": arguments}} if tool else {"text": "done"}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def _chat(tool, arguments):
    call = {"index": 0, "id": "call_1", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    yield {"choices": [{"index": 0, "delta": {"tool_calls": [call]} if tool else {"content": "done"}}]}
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if tool else "stop"}]}


def _messages(tool, arguments):
    usage = {"input_tokens": 1, "output_tokens": 1}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    if tool:
        block = {"type": "tool_use", "id": "toolu_1", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    message = {"id": f"msg_{block['type']}", "role": "assistant", "model": "m", "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if tool else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(tool, arguments):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    if tool:
        item = {"type": "function_call", "call_id": "call_1", "namespace": tool, "name": "execute"}
        item["arguments"] = json.dumps(arguments)
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": "resp_1"}}


_APIS = {"GenerateContent": _gemini, "/chat/completions": _chat, "/messages": _messages, "/responses": _responses}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        api = next((api for mark, api in _APIS.items() if mark in self.path), None)
        if api is None:
            self.send_error(404)
            return
        self.server.requests.append(request)
        offered = re.search(r'"name":\s*"(mcp__toolcrib\w*)"', request) if api is _responses else _TOOL.search(request)
        tool = offered[1] if offered and not _RESULT.search(request) else None
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api(tool, {"code": self.server.code}):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


@contextmanager
def scripted_model(code):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.code, server.requests, server.url = code, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
