"""The package as a user gets it, installed outside the checkout."""

import os
import subprocess
import sys
import tarfile
import venv
import zipfile

import pytest

from tests.support import ROOT, program

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

CATALOG_ALONE = """
import sys, toolcrib
catalog = toolcrib.Catalog.from_dict({"name": "files", "tools": [{"name": "read", "description": "Read a file"}]})
path = catalog.search("read file").results[0].path
print(path, all("read" in catalog.describe(path, language=each).types for each in ("typescript", "python")))
toolcrib.tool(lambda: None, name="nothing")
"""


def run(*command, cwd):
    done = subprocess.run([str(each) for each in command], cwd=cwd, capture_output=True, text=True, input="")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder, *what):
    venv.create(folder / "env", with_pip=False)
    python = folder / "env" / ("Scripts" if os.name == "nt" else "bin") / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", *what, cwd=folder)
    return python


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def test_the_catalog_works_with_no_third_party_package(wheel, tmp_path):
    assert run(install(tmp_path, "--no-deps", wheel), "-c", CATALOG_ALONE, cwd=tmp_path) == "files.read True\n"


def test_the_wheel_has_the_sandbox_and_the_source_archive_has_no_binary(wheel):
    with zipfile.ZipFile(wheel) as built, tarfile.open(next(wheel.parent.glob("*.tar.gz"))) as source:
        assert [sum(name.endswith(".wasm") for name in names) for names in (built.namelist(), source.getnames())] == [
            1,
            0,
        ]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_once_installed(source, wheel, tmp_path, home):
    program("git")
    python = install(tmp_path, wheel if source == "wheel" else f"git+{ROOT.as_uri()}")
    assert "delete_ticket" in run(python.with_name("toolcrib"), "demo", cwd=tmp_path)
    assert not home.exists()
    assert "filesystem" in run(python, "-m", "toolcrib", "index", "search", "files", cwd=tmp_path)
