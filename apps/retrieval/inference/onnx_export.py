"""Exports a sentence-transformers model, with its pooling, to ONNX. It is run as a program: MODEL_FOLDER NEW_FOLDER.

An export is kept only if it gives the model's own vectors. sentence-transformers' own exporter is not used, because it
needs Optimum, which needs an older transformers.
"""

import logging
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from onnxruntime.quantization import quantize_dynamic
from sentence_transformers import SentenceTransformer
from sentencepiece import SentencePieceProcessor

from apps.retrieval.inference import onnx_backend
from apps.retrieval.inference.onnx_backend import GRAPH, INPUT, OnnxModel, Precision, Summary
from apps.retrieval.inference.torch_backend import TorchModel

# The cosine of a probe's two vectors, once what all probes share is taken out. At these, ranking was measured to hold.
LEAST_MEAN_COSINE, LEAST_COSINE = 0.98, 0.95

PROBES = [
    "timeout",
    "Move my dentist's appointment to Friday morning, and tell me what it costs.",
    "The agent quoted a price that no tool had returned.",
    "KeyError: 'warehouse_id' in /srv/stock/reserve.py, line 88",
    '{"status": 429, "retry_after": 12.5, "detail": "Slow down."}',
    "SELECT name FROM ferries WHERE seats > 40 ORDER BY departs_at",
    "It read the first page of the results, and never asked for the second.",
    "Die Rechnung wurde zweimal gesendet, obwohl die Bestellung storniert war.",
    "No se encontró ningún vuelo para esa fecha.",
    "Не удалось открыть файл с настройками.",
    "注文を取り消せませんでした。もう一度お試しください。",
    "Thanks, that is all for today 🙂",
    " ".join(f"Step {number} checked the shelf, and found it empty." for number in range(80)),  # past any window
]
PROMPTS = (None, "query: ")


class Pooled(torch.nn.Module):
    """From the tokens of one text, which so needs no padding, to its vector."""

    def __init__(self, model: SentenceTransformer) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        features = {INPUT: ids, "attention_mask": torch.ones_like(ids)}
        return self.model(features)["sentence_embedding"][:, : self.model.truncate_dim]  # type: ignore[no-any-return]


def export(source: Path, folder: Path) -> Summary:
    original = TorchModel(source, "cpu")
    wanted = _probe(original)
    summary = _write_tokenizer(original.model, source, folder)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        whole = Path(scratch, GRAPH)
        _write_graph(original.model, whole)
        # With 8 bits of weight, sums overflow on processors that lack VNNI. A file of its own is mapped, not copied.
        quantize_dynamic(whole, folder / GRAPH, per_channel=True, reduce_range=True, use_external_data_format=True)
        if _agrees(OnnxModel(folder, summary), wanted):
            return summary
        _delete(folder, f"{GRAPH}*")
        for path in Path(scratch).iterdir():
            path.rename(folder / path.name)
    summary.precision = Precision.FLOAT32
    return summary if _agrees(OnnxModel(folder, summary), wanted) else Summary(precision=Precision.NONE)


def _write_graph(model: SentenceTransformer, path: Path) -> None:
    model.transformers_model.set_attn_implementation("eager")  # type: ignore[union-attr]  # it has fewer operations
    example = torch.tensor([model.tokenizer(PROBES[1])[INPUT]])
    torch.onnx.export(
        Pooled(model).eval(), (example,), path, input_names=[INPUT], dynamic_axes={INPUT: [1]}, dynamo=False
    )


def _write_tokenizer(model: SentenceTransformer, source: Path, folder: Path) -> Summary:
    tokenizer = model.tokenizer.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    wanted = [tokenizer.encode(probe, add_special_tokens=False).ids for probe in PROBES]
    for path in source.glob("*.model"):
        pieces = SentencePieceProcessor(str(path))
        ids = model.tokenizer.convert_tokens_to_ids(pieces.id_to_piece(list(range(len(pieces)))))
        if [[ids[piece] for piece in pieces.encode(probe)] for probe in PROBES] == wanted:
            shutil.copyfile(path, folder / onnx_backend.PIECES)
            np.save(folder / onnx_backend.PIECE_IDS, np.array(ids, np.int32))
            break
    else:
        tokenizer.save(str(folder / onnx_backend.TOKENIZER))
    framed = tokenizer.encode(PROBES[0])
    start = framed.special_tokens_mask.index(0)
    return Summary(
        precision=Precision.INT8,
        default_prompt=model.prompts.get(model.default_prompt_name or "") or "",
        max_tokens=model.max_seq_length or 0,
        first_ids=framed.ids[:start],
        last_ids=framed.ids[start + len(wanted[0]) :],
    )


def _probe(model: OnnxModel | TorchModel) -> NDArray[np.float32]:
    return np.concatenate([model.encode(PROBES, prompt) for prompt in PROMPTS])


def _agrees(model: OnnxModel, wanted: NDArray[np.float32]) -> bool:
    one, other = (vectors - vectors.mean(axis=0) for vectors in (_probe(model), wanted))
    cosines = (one * other).sum(axis=1) / np.linalg.norm(one, axis=1) / np.linalg.norm(other, axis=1)
    return bool(cosines.mean() >= LEAST_MEAN_COSINE and cosines.min() >= LEAST_COSINE)


def _delete(folder: Path, pattern: str) -> None:
    for path in folder.glob(pattern):
        path.unlink()


def main(source: Path, folder: Path) -> None:
    warnings.simplefilter("ignore")  # the tracer warns of each branch that it takes, and the probes check those
    logging.disable(logging.WARNING)
    folder.mkdir()
    try:
        summary = export(source, folder)
    except (OSError, MemoryError):  # the machine's fault, and not the model's, so it is worth another try
        raise
    except Exception as error:
        print(f"The model cannot be exported: {error}", file=sys.stderr)
        summary = Summary(precision=Precision.NONE)
    if summary.precision is Precision.NONE:
        _delete(folder, "*")
    (folder / onnx_backend.SUMMARY).write_text(summary.model_dump_json())
    for path in folder.iterdir():
        path.chmod(0o644)  # onnx writes its weights for their owner alone, and hubs can share a folder


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
