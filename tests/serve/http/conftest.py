import contextlib

import pytest

from tests.support.site import running_peer, running_site


@pytest.fixture
async def serve(tmp_path):
    async with contextlib.AsyncExitStack() as sites:
        yield lambda *config, **options: sites.enter_async_context(running_site(tmp_path, *config, **options))


@pytest.fixture
async def site(serve):
    return await serve()


@pytest.fixture
async def peer():
    async with running_peer() as running:
        yield running
