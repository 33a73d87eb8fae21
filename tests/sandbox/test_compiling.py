"""An engine is compiled once for a machine. The cache is the same for both, so the quicker one stands for both."""

import asyncio

import pytest

from tests.support import cli
from tests.support.sandbox import run
from toolcrib.errors import ToolcribError
from toolcrib.sandbox import create_sandbox
from toolcrib.sandbox.python import image

pytestmark = pytest.mark.anyio


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLCRIB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


async def first_script(language):
    sandbox = create_sandbox(language)
    try:
        return (await run(sandbox, "1 + 1", seconds=0.2)).result
    finally:
        await sandbox.close()


@pytest.mark.slow
async def test_workers_that_start_together_share_one_compilation_and_a_damaged_one_is_made_again(cache):
    assert await asyncio.gather(*(first_script("javascript") for _ in range(3))) == [2, 2, 2]
    [compiled] = cache.glob("javascript/*.cwasm")
    whole, made = compiled.read_bytes(), compiled.stat().st_mtime_ns
    assert (await first_script("javascript"), compiled.stat().st_mtime_ns) == (2, made)

    compiled.write_bytes(whole[:100_000] + bytes(4096) + whole[104_096:])
    assert await first_script("javascript") == 2
    assert [file.read_bytes() for file in cache.glob("javascript/*.cwasm")] == [whole]


@pytest.mark.slow
async def test_a_script_runs_where_nothing_can_be_cached(cache):
    cache.write_text("A file is in the way.")
    assert await first_script("javascript") == 2


@pytest.mark.slow
async def test_init_compiles_ahead_and_says_so_only_then(cache):
    assert ["Compiling the Python sandbox" in cli("init", "--yes").stderr for _ in range(2)] == [True, False]
    assert (len(list(cache.glob("python/*.cwasm"))), await first_script("python")) == (1, 2)


async def test_a_checkout_without_its_image_is_told_how_to_build_it(tmp_path, monkeypatch):
    monkeypatch.setattr(image, "path", lambda: tmp_path / "cpython.wasm")
    monkeypatch.setattr(image, "TOOLS", ["no_such_tool"])
    with pytest.raises(ToolcribError, match="pip install -e"):
        await first_script("python")
