import pytest

from tests.support import ROOT


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """For gateways that outlive a test, and so need a home that does too."""
    path = tmp_path_factory.mktemp("tasks").resolve()
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HOME", "USERPROFILE", "TOOLCRIB_HOME"):
            patch.setenv(name, str(path / "home"))
        patch.delenv("TOOLCRIB_CONFIG", raising=False)
        patch.setenv("TOOLCRIB_CACHE", str(ROOT / ".test_cache" / "toolcrib"))
        patch.setenv("TOOLCRIB_SEMANTIC", "off")
        yield path
