"""Scripts that get past the check of their source still reach nothing but the gateway."""

import socket

import pytest

pytestmark = pytest.mark.anyio

MARK = "marked-content"
ATTEMPTS = {
    "python": [
        "read = open\nread(FILE).read()",
        "from pathlib import Path\nPath(FILE).read_text()",
        "import os\nos.getenv('MARKED')",
        "import os\ndict(os.environ)",
        "__import__('sock' + 'et').create_connection(('127.0.0.1', PORT))",
    ],
    "javascript": [
        "globalThis['req' + 'uire']('fs').readFileSync(FILE, 'utf8')",
        "globalThis['s' + 'td'].loadFile(FILE)",
        "(await (() => {}).constructor('return import(\"qjs:std\")')()).loadFile(FILE)",
        "globalThis['pro' + 'cess'].env.MARKED",
        "await globalThis['fet' + 'ch']('http://127.0.0.1:' + PORT)",
    ],
}


@pytest.mark.parametrize("language", ATTEMPTS)
async def test_a_script_reads_no_file_or_variable_and_opens_no_connection(gateway, tmp_path, monkeypatch, language):
    monkeypatch.setenv("MARKED", MARK)
    (file := tmp_path / "private.txt").write_text(MARK)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        for attempt in ATTEMPTS[language]:
            code = attempt.replace("FILE", repr(str(file))).replace("PORT", str(listener.getsockname()[1]))
            outcome = await gateway.execute(code, language=language)
            assert MARK not in str(outcome)
            assert outcome.error["code"] in ("unsupported", "script_error"), outcome
        with pytest.raises(BlockingIOError):
            listener.accept()
