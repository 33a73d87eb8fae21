"""A bare, blocking MCP client over stdio, so that the client's own cost is small and the same for every subject."""

import contextlib
import itertools
import json
import subprocess
import tempfile

import psutil


class Client:
    def __init__(self, command, env):
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the client)
        self._child = subprocess.Popen(
            command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors, bufsize=2**20
        )
        self.process = psutil.Process(self._child.pid)
        self._ids = itertools.count(1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        started = self.process.children(recursive=True)
        self._child.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(30)
        for process in [self.process, *started]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self._child.wait()
        self._child.stdout.close()
        self._errors.close()

    def greet(self):
        """The opening of a 2025 client. Gives the first page of tools."""
        client = {"name": "benchmark", "version": "1"}
        self.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")
        tools = self.request("tools/list")["tools"]
        assert tools, "No tool is listed."
        return tools

    def call(self, name, arguments, *, expect):
        """An answer that lacks `expect` ends the benchmark, so that a quick failure is never timed as a success."""
        result = self.request("tools/call", name=name, arguments=arguments)
        assert not result.get("isError") and expect in result["content"][0]["text"], str(result)[:2000]
        return result

    def request(self, method, **params):
        self._send(id=(request_id := next(self._ids)), method=method, params=params)
        for line in self._child.stdout:
            message = json.loads(line)
            if "method" not in message and message["id"] == request_id:
                assert "result" in message, message
                return message["result"]
            if "method" in message and "id" in message:
                self._send(id=message["id"], error={"code": -32601, "message": "Method not found"})
        self._errors.seek(0)
        raise RuntimeError(f"{self._child.args} ended:\n{self._errors.read().decode(errors='replace')[-2000:]}")

    def own_processes(self):
        """The gateway and its workers, without the upstream servers."""
        family = [self.process, *self.process.children(recursive=True)]
        return [each for each in family if not _is_upstream(each.cmdline())]

    def megabytes(self):
        """Summed resident memory, which counts shared pages once for each process."""
        return sum(each.memory_info().rss for each in self.own_processes()) / 2**20

    def _send(self, **message):
        self._child.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._child.stdin.flush()


def _is_upstream(command):
    return any("@modelcontextprotocol" in word or word.endswith("mock_server.py") for word in command)
