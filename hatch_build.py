"""Builds the Python sandbox's image, so that a wheel or a checkout needs no further step and no binary is committed."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ImageHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        image = runpy.run_path(str(Path(self.root, "src/toolcrib/sandbox/python/image.py")))["build"]()
        build_data["artifacts"].append(f"/{image.relative_to(self.root).as_posix()}")
