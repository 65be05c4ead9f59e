"""Edits that hold a name at every layer, against a plain hooked pass."""

from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
import torch
import transformers as hf
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers

from numlens.api.directions import SavedSubspace
from numlens.api.editors import SavedEditor
from numlens.errors import InputError
from numlens.lm import Edit, Hold, load_model
from support.models import Plain

LEAD, QUESTION = "Q: Think of:", "When was {entity} born?"


def save_model(folder, digits):
    """Its tokenizer splits numbers as SmolLM2's does, with 1, or as Llama 3's, with 3."""
    numbers = [f"{n:0{width}}" for width in range(2, digits + 1) for n in range(10**width)]
    tokens = ["</s>", *sorted(pre_tokenizers.ByteLevel.alphabet()), *numbers]
    bpe = Tokenizer(
        models.BPE({token: n for n, token in enumerate(tokens)}, [], ignore_merges=True)
    )
    groups = pre_tokenizers.Split(Regex(rf"\d{{1,{digits}}}"), "isolated")
    bytes_ = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    bpe.pre_tokenizer, bpe.decoder = pre_tokenizers.Sequence([groups, bytes_]), decoders.ByteLevel()
    hf.PreTrainedTokenizerFast(tokenizer_object=bpe, eos_token="</s>").save_pretrained(folder)
    shape = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4}
    config = hf.LlamaConfig(
        vocab_size=len(tokens), num_hidden_layers=3, initializer_range=0.2, eos_token_id=0, **shape
    )
    torch.manual_seed(0)
    hf.AutoModelForCausalLM.from_config(config).save_pretrained(folder)


@contextmanager
def holding(plain, prompt, shifts):
    """Hold each position of `shifts` at its unedited states plus its (layers + 1, hidden) array."""
    tokens = plain.tokenizer.encode(prompt)
    held = {
        position: torch.tensor(plain.states(plain.tokenizer.decode(tokens[: position + 1])) + shift)
        for position, shift in shifts.items()
    }

    def hold(layer, hidden):
        for position, states in held.items() if hidden.shape[1] > 1 else ():
            hidden[0, position] = states[layer]

    with ExitStack() as hooks:
        hooks.enter_context(plain.blocks[0].register_forward_pre_hook(lambda _, x: hold(0, x[0])))
        for layer, block in enumerate(plain.blocks, 1):
            hooks.enter_context(block.register_forward_hook(lambda _, __, x, n=layer: hold(n, x)))
        yield


def assert_same(model, plain, prompt, edits, shifts):
    unedited = plain.states(prompt)
    with holding(plain, prompt, shifts):
        text, states = plain.complete(prompt, 8), plain.states(prompt)
    # Beside the unedited prompt, with which a packed pass shares all that it can.
    assert model.complete([prompt] * 2, 8, edits=[None, edits])[1] == text
    assert model.capture([prompt] * 2, [edits, None]) == pytest.approx(
        np.array([states, unedited]), abs=2e-3
    )
    assert np.abs(states - unedited).max() > 0.02


@pytest.mark.parametrize("name", ["B", "Ada King"])
@pytest.mark.parametrize("digits", [1, 3])
def test_an_editor_and_an_erasure_equal_a_plain_hooked_pass(tmp_path, rng, digits, name):
    save_model(tmp_path, digits)
    model, plain = load_model(tmp_path), Plain(tmp_path)
    prompt, positions = f"{LEAD}{name}. Born?\nA (year):", range(len(LEAD), len(LEAD + name))
    shifts = rng.normal(size=(2, 4, 32)).astype("f4")
    editor = SavedEditor(shifts, 2, 50, 0, QUESTION, "year", "", 0, 9999, model_id=None)
    model.numbers = lambda *_, **__: np.array([1800.0])  # a random model seldom ends a number

    edits = editor.edit(model, prompt, name, value=1600)  # four steps down, so twice the shifts

    expected = {p: -2 * shifts[int(p != positions[-1])] for p in positions}
    assert_same(model, plain, prompt, edits, expected)

    basis = np.linalg.qr(rng.normal(size=(1, 4, 32, 5)))[0].mT
    fitted = {"read": basis, "write": basis, "mean": rng.normal(size=(4, 32))}
    erased = SavedSubspace(lambda _: fitted, None).erase(model, prompt, name)
    gap = fitted["mean"] - plain.states(LEAD + name)
    expected = {positions[-1]: np.array([b.T @ b @ g for b, g in zip(basis[0], gap, strict=True)])}
    assert_same(model, plain, prompt, erased, expected)


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "sliding"])
def test_holds_add_up_in_packed_and_in_padded_passes(checkpoint, rng, architecture):
    model, plain = load_model(checkpoint(architecture)), Plain(checkpoint(architecture))
    first, second = rng.normal(size=(2, 4, 32)).astype("f4")
    edits = [[Hold(1, first), Hold(2, first)], Hold(2, second)]

    assert_same(model, plain, "In what year was Y born?", edits, {1: first, 2: first + second})


def test_a_held_token_takes_no_other_edit_and_a_hold_needs_every_layer(checkpoint):
    model, shifts = load_model(checkpoint("llama")), np.ones((4, 32))
    with pytest.raises(InputError, match="held at every layer"):
        model.capture(["Plato was"], [[Hold(1, shifts), Edit(1, 2, shifts[0])]])
    with pytest.raises(InputError, match=r"not \(4, 32\)"):
        model.capture(["Plato was"], [Hold(1, shifts[1:])])
