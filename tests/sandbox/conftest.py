import pytest

from toolcrib.sandbox import create_sandbox


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module", params=["python", "javascript"])
def language(request):
    return request.param


@pytest.fixture(scope="module")
async def sandbox(language):
    sandbox = create_sandbox(language)
    yield sandbox
    await sandbox.close()


@pytest.fixture
def either(language):
    """Picks this language's spelling of a script."""
    return lambda python, javascript: python if language == "python" else javascript
