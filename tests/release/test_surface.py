import subprocess
import sys
from pathlib import Path

from tests.release.surface import surface


def test_the_public_surface_is_the_one_that_was_promised():
    """A line may be added to surface.txt, or gain an optional part. Nothing in it may go."""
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
