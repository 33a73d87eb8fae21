import sys

import pytest

from tests.support.caps import capped

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has both caps")


def test_the_cap_on_memory_holds_and_is_lifted():
    with pytest.raises(MemoryError), capped(megabytes=16):
        bytes(2**28)
    assert len(bytes(2**28)) == 2**28


def test_the_cap_on_time_ends_a_loop():
    with pytest.raises(pytest.fail.Exception, match="CPU"), capped(seconds=0.05):
        while True:
            pass
