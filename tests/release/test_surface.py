import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.release.surface import surface


def test_the_public_surface_is_the_one_that_was_promised():
    """`python -m tests.release.surface` prints it anew."""
    assert list(surface()) == Path(__file__).with_name("surface.txt").read_text(encoding="utf-8").splitlines()


def test_importing_the_package_and_using_the_catalog_loads_no_third_party_module():
    code = """
import sys
before = set(sys.modules)
import toolcrib
toolcrib.Catalog.from_dict({"name": "files", "tools": [{"name": "read"}]}).search("read")
print({name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "{'toolcrib'}\n"


@pytest.mark.parametrize(
    "released", sorted(Path(__file__).parent.glob("fixtures/*/surface.txt")), ids=lambda path: path.parent.name
)
def test_it_keeps_all_that_a_release_had(released):
    def parts(line):
        kind, name, *rest = re.split(r"[ (),]+", line.strip(")"))
        places = [
            each
            for each in rest
            if kind in ("command", "route") and re.match("/|[a-z]+$" if kind == "command" else "/", each)
        ]
        return (kind, name, *places), [each for each in rest if each and each not in places]

    today = dict(map(parts, surface()))
    for name, taken in map(parts, released.read_text(encoding="utf-8").splitlines()):
        assert [each for each in today[name] if each in taken] == taken, name
        if name[0] == "python":
            assert all(each in taken or each == "*" or each.endswith("?") for each in today[name]), name
