"""Ranking by meaning, with the `semantic` extra. Nothing heavy is imported until a catalog is prepared."""

from importlib.util import find_spec

from toolcrib.environment import Environment
from toolcrib.semantic.ranker import Ranker

__all__ = ["Ranker", "load_ranker"]


def load_ranker(setting: bool | str = True, environment: Environment | None = None) -> Ranker | None:
    """None if turned off or not installed. A string, here or in TOOLCRIB_SEMANTIC, names the model's folder."""
    environment = environment or Environment.current()
    choice = environment.variables.get("TOOLCRIB_SEMANTIC", "").strip()
    if setting is False or choice.lower() in ("off", "0", "false", "no"):
        return None
    folder = setting if isinstance(setting, str) else ""
    if choice.lower() not in ("", "on", "1", "true", "yes"):
        folder = choice
    if not all(map(find_spec, ("numpy", "onnxruntime", "tokenizers", "huggingface_hub"))):
        return None
    return Ranker(environment.locate(folder) if folder else None)
