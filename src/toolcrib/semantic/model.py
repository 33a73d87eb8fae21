"""all-MiniLM-L6-v2 on ONNX Runtime."""

import hashlib
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from toolcrib.errors import ConfigError

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")

Vector = NDArray[np.float32]


class Model:
    def __init__(self, folder: Path | None) -> None:
        tokenizer, weights = _in_folder(folder) if folder else (_from_hub("tokenizer.json"), _from_hub(_WEIGHTS[0]))
        with weights.open("rb") as file:
            self.fingerprint = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Calls matter more than background work.
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def embed(self, text: str) -> Vector:
        """One text at a time: quantisation is per batch, so neighbours in a batch would change the vector."""
        text = text.encode(errors="replace").decode()
        ids = np.array([self._tokenizer.encode(text, padding=None, truncation=Truncation(MAX_TOKENS)).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0].mean(axis=0)
        return np.asarray(mean / (np.linalg.norm(mean) or 1), np.float32)


def _in_folder(folder: Path) -> tuple[Path, Path]:
    weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
    if weights is None or not (folder / "tokenizer.json").is_file():
        raise ConfigError(f"{folder} needs tokenizer.json and {_WEIGHTS[0]}, as in {REPOSITORY}")
    return folder / "tokenizer.json", weights


def _from_hub(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, name)
    return Path(cached if isinstance(cached, str) else hf_hub_download(REPOSITORY, name))
