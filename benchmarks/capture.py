"""Capture at every layer, beside three other ways and beside the machine's own limit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from nnsight import NNsight

from numlens.arrays import Floats
from numlens.data.prompts import probing_prompts
from numlens.lm import LanguageModel, load_model
from operations import profile
from timing import Row, in_turns, speedup, timed
from workload import MODELS, QUESTIONS, USUAL_BATCH, assert_close, batches, facts, last_states

# The padded tokens on which each peer is timed, by model and dtype.
NATIVE_BFLOAT16 = torch.ops.mkldnn._is_mkldnn_bf16_supported()
ALLOWANCES = {
    ("135M", "float32"): 5000,
    ("135M", "bfloat16"): 5000 if NATIVE_BFLOAT16 else 400,
    ("1.7B", "float32"): 330,
    ("1.7B", "bfloat16"): 2000 if NATIVE_BFLOAT16 else 60,
}
TOLERANCE = {"float32": 1e-4, "bfloat16": 0.2}
ROUNDS = {"135M": 4, "1.7B": 3}
BATCH_SIZES = (8, 32, 128)


def capture(chosen: str) -> Iterator[Row]:
    # A study's own order, attribute by attribute, which pads less than a shuffled one would.
    texts = probing_prompts(facts(12), QUESTIONS)["text"].tolist()
    for (size, dtype), allowance in ALLOWANCES.items():
        if size == chosen:
            yield from _compare(texts if size == "135M" else texts[::2], size, dtype, allowance)


@dataclass(frozen=True)
class _Peer:
    """Another way to capture, and the evenly spaced batches on which it is timed."""

    run: Callable[[Any], Floats]
    parts: list[Any]
    rows: list[int]  # of the texts, for all parts
    scale: float  # padded tokens in the whole job, for each one in the parts

    def __call__(self) -> Floats:
        return np.concatenate([self.run(part) for part in self.parts])


def _sample(
    run: Callable[[Any], Floats], texts: list[str], order: Any, batch: int, *, allowance: int
) -> _Peer:
    encoded = batches([texts[row] for row in order], batch)
    total = sum(part.input_ids.numel() for part in encoded)
    count = min(len(encoded), max(1, allowance * len(encoded) // total))
    run({key: value[:1, -2:] for key, value in encoded[0].items()})  # one-off costs
    parts, rows = [], []
    for place in ((np.arange(count) + 0.5) * len(encoded) / count).astype(int):
        most = allowance // encoded[place].input_ids.shape[1]
        parts.append({key: value[:most] for key, value in encoded[place].items()})
        rows += list(order[place * batch :][: len(parts[-1]["input_ids"])])
    return _Peer(run, parts, rows, total / sum(part["input_ids"].numel() for part in parts))


def _peers(model: LanguageModel, texts: list[str], allowance: int) -> tuple[list[_Peer], int]:
    """Return the usual loop, the best plain loop and nnsight, and the batch size of those two."""
    module, sample = model.engine.network.module, partial(_sample, allowance=allowance)
    by_length = np.argsort([len(model.encoder.plain(t).tokens) for t in texts], kind="stable")
    # Batches beyond the allowance are cut to one size, and the smallest of them pads least.
    sizes = [n for n in BATCH_SIZES if n == BATCH_SIZES[0] or 10 * n <= allowance]
    plain = {n: sample(partial(last_states, module.model), texts, by_length, n) for n in sizes}
    laps = dict(zip(sizes, in_turns(*plain.values(), rounds=3), strict=True))
    best = min(sizes, key=lambda n: laps[n][0] * plain[n].scale)
    usual = sample(partial(last_states, module), texts, np.arange(len(texts)), USUAL_BATCH)
    traced = sample(partial(_traced_states, NNsight(module.model)), texts, by_length, best)
    return [usual, plain[best], traced], best


def _compare(texts: list[str], size: str, dtype: str, allowance: int) -> Iterator[Row]:
    model = load_model(MODELS[size], dtype, device="cpu")
    (peers, best), before = _peers(model, texts, allowance), model.engine.network.computed_tokens
    rates: list[float] = []
    (ours, states), _, *laps = in_turns(
        partial(model.capture, texts),
        lambda: rates.append(_product_rate(dtype)),
        *peers,
        rounds=ROUNDS[size],
    )
    tokens = (model.engine.network.computed_tokens - before) / ROUNDS[size]
    for peer, (_, expected) in zip(peers, laps, strict=True):
        assert_close(states[peer.rows], expected, TOLERANCE[dtype])
    usual, plain, traced = (lap[0] * peer.scale for peer, lap in zip(peers, laps, strict=True))

    work = f"Capture, {size}, {dtype}, {len(texts)} questions"
    yield speedup(work, "The usual loop", ours=ours, theirs=usual)
    yield speedup("", f"The best plain loop, batches of {best}", ours=ours, theirs=plain)
    yield speedup("", "nnsight, batched likewise", ours=ours, theirs=traced)
    yield _share_of_the_rate("", model, tokens / ours, max(rates))
    yield profile(partial(model.capture, texts))


def at_the_limit() -> Iterator[Row]:
    """Capture on SmolLM3-3B, which has another tokenizer than the peers' batches."""
    model = load_model(MODELS["3B"], "bfloat16", device="cpu")
    texts = probing_prompts(facts(16), QUESTIONS)["text"].tolist()
    model.capture(texts[:1])  # which reads the weights from disk
    before, limits = model.engine.network.computed_tokens, [_product_rate("bfloat16")]
    ours, states = timed(partial(model.capture, texts))
    limits.append(_product_rate("bfloat16"))
    tokens, base = model.engine.network.computed_tokens - before, model.engine.network.module.model
    checked = [{"input_ids": torch.tensor([model.encode(text).tokens])} for text in texts[::100]]
    expected = np.concatenate([last_states(base, batch) for batch in checked])
    assert_close(np.asarray(states[::100]), expected, TOLERANCE["bfloat16"])
    work = f"Capture, 3B, bfloat16, {len(texts)} questions"
    yield _share_of_the_rate(work, model, tokens / ours, max(limits))
    yield profile(partial(model.capture, texts))


def _share_of_the_rate(
    work: str, model: LanguageModel, tokens_a_second: float, limit: float
) -> Row:
    rate = 2 * tokens_a_second * sum(w.numel() for w in model.engine.network.blocks.parameters())
    measured = f"{rate / 1e9:.0f} of {limit / 1e9:.0f} GFLOP/s"
    return Row(work, "The matrix-multiply rate", measured, f"{rate / limit:.0%}")


def _traced_states(model: Any, batch: Any) -> Floats:
    states = []
    with torch.no_grad(), model.trace(**batch, use_cache=False):
        states.append(model.embed_tokens.output[:, -1])
        for block in model.layers:
            states.append(block.output[:, -1])
    return torch.stack(states, dim=1).float().numpy()


def _product_rate(dtype: str) -> float:
    """Return the best FLOP/s of any kernel that could serve this dtype, float32's included."""
    rates = []
    for rows, width in ((256, 2048), (1024, 1024)):
        x, weight = torch.randn(rows, width), torch.randn(width, width)
        kernels = [
            partial(torch.mm, x.to(t), weight.to(t)) for t in {x.dtype, getattr(torch, dtype)}
        ]
        for kind in {"float32", dtype if NATIVE_BFLOAT16 else "float32"}:
            if torch.backends.mkldnn.is_available():
                states, matrix = (part.to(getattr(torch, kind)) for part in (x, weight))
                reordered = torch.ops.mkldnn._reorder_linear_weight(matrix, rows)
                product = torch.ops.mkldnn._linear_pointwise
                kernels.append(partial(product, states, reordered, None, "none", [], ""))
        rates += [2 * rows * width**2 / timed(kernel, repeats=15)[0] for kernel in kernels]
    return max(rates)
