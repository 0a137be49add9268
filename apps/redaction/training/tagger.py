"""Train `data/tagger.npz` on generated text: `python -m apps.redaction.training.tagger`. Build the lexicon first."""

import random
from collections import Counter
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from apps.redaction.names import tagger
from apps.redaction.names.lexicon import Trait, traits
from apps.redaction.training.corpus import Corpus
from apps.redaction.training.vocabulary import NAME_TRAITS

SEED = 1
DOCUMENTS = 1_400_000
EPOCHS = 1
BATCH = 4096  # tokens
WIDTH = 64
KEPT_FEATURES = 24_000  # the most frequent; with WIDTH, this sets the size of the file
LEARNING_RATE = 4e-3

# Every training name comes from the lexicon's own sources, and most real names do not.
UNLISTED_NAMES = 0.15  # of documents
# Without this the tagger learns our templates by heart.
FORGOTTEN_SPELLING = 0.1
SPELLING_FEATURES = 5  # the first of a word's features
STEP = 1 / 32  # embeddings are rounded to this, which halves the file


class Network(nn.Module):
    """The same arithmetic as `Tagger._classify`."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.EmbeddingBag(KEPT_FEATURES + 1, WIDTH, mode="sum", padding_idx=tagger.UNKNOWN)
        self.embedding.weight.data *= 0.05
        self.layers = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in tagger.DILATIONS)
        self.output = nn.Linear(WIDTH, 3)

    def forward(self, rows: Tensor, texts: Tensor) -> Tensor:
        state = nn.functional.dropout(self.embedding(rows), 0.1, self.training)
        for layer, step in zip(self.layers, tagger.DILATIONS, strict=True):
            left, right = (state.roll(by, 0) * (texts.roll(by) == texts)[:, None] for by in (step, -step))
            state = state + layer(torch.cat([left, state, right], 1)).relu()
        scores: Tensor = self.output(state)
        return scores


def generate() -> tuple[list[str], Tensor, Tensor, Tensor, Tensor]:
    """Feature names and the feature rows of each distinct token; then each token's index, label and document."""
    rng = random.Random(SEED)
    distinct: dict[tuple[str, bool], int] = {}
    ids, labels, texts = [], [], []
    for number, (tokens, tags) in enumerate(islice(Corpus(SEED).documents(), DOCUMENTS)):
        forgetful = rng.random() < UNLISTED_NAMES
        for token, tag in zip(tokens, tags, strict=True):
            unlisted = forgetful and tag != tagger.OTHER
            ids.append(distinct.setdefault((token, unlisted), len(distinct)))
        labels += tags
        texts += [number] * len(tags)
    described = [_features(token, unlisted) for token, unlisted in distinct]
    counts: Counter[str] = Counter()
    for names, count in zip(described, np.bincount(ids).tolist(), strict=True):
        counts.update(dict.fromkeys(names, count))
    kept = ["", *(name for name, _ in counts.most_common(KEPT_FEATURES))]
    row_of = {name: row for row, name in enumerate(kept)}
    rows = [[row_of.get(name, 0) for name in names] + [0] * (tagger.FEATURES - len(names)) for names in described]
    return kept, torch.tensor(rows), torch.tensor(ids), torch.tensor(labels), torch.tensor(texts)


def _features(token: str, unlisted: bool) -> list[str]:
    bits = traits(token.strip())
    return tagger.features(token, bits & ~NAME_TRAITS if unlisted and not bits & Trait.ORDINARY else bits)


def train(rows: Tensor, ids: Tensor, labels: Tensor, texts: Tensor) -> Network:
    network = Network()
    batches = len(ids) // BATCH
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=EPOCHS * batches)
    for epoch in range(EPOCHS):
        total = 0.0
        for start in (torch.randperm(batches) * BATCH).tolist():
            batch = slice(start, start + BATCH)
            seen = rows[ids[batch]]
            is_word = seen[:, -1] != tagger.UNKNOWN
            seen[is_word & (torch.rand(BATCH) < FORGOTTEN_SPELLING), :SPELLING_FEATURES] = tagger.UNKNOWN
            loss = nn.functional.cross_entropy(network(seen, texts[batch]), labels[batch])
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            total += loss.item()
        print(f"epoch {epoch + 1}: loss {total / batches:.4f} on {len(ids):,} tokens", flush=True)
    return network


def save(network: Network, features: list[str]) -> None:
    learned = network.state_dict()
    weights = {
        "embedding": (learned["embedding.weight"] / STEP).round() * STEP,
        "output": learned["output.weight"].T,
        "output_bias": learned["output.bias"],
    }
    for index in range(len(tagger.DILATIONS)):
        weights[f"kernel{index}"] = learned[f"layers.{index}.weight"].T.reshape(3, WIDTH, WIDTH)
        weights[f"bias{index}"] = learned[f"layers.{index}.bias"]
    arrays = {name: tensor.half().contiguous().numpy() for name, tensor in weights.items()}
    arrays["features"] = np.frombuffer("\0".join(features).encode(), np.uint8)
    np.savez_compressed(tagger.WEIGHTS_FILE, allow_pickle=False, **arrays)


def main() -> None:
    torch.manual_seed(SEED)
    torch.set_flush_denormal(True)
    features, *data = generate()
    save(train(*data), features)


if __name__ == "__main__":
    main()
