import os

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

from numlens.lm import load_model
from numlens.lm.interface import Capture, Generate, in_order
from numlens.lm.local import packing
from numlens.lm.local.attention import TreeAttention
from numlens.lm.local.devices import claim_gpus
from numlens.lm.local.packing import pack
from numlens.lm.local.tasks import Task
from numlens.lm.local.tokens import Encoder
from numlens.store.activations import write_layers
from support.models import ARCHITECTURES, make_tokenizer, never, save_tiny

PROMPTS = [
    "Texas?",
    "What is the area of Texas?",
    "What is the area of Sammy Davis Jr.?",
    "What is the area of Paris (Texas)?",
    "What is the area of 札幌?",
    "What is the area of Texas?",
    "What is the area of Texas",
    "T",
]


def relative_error(states, expected):
    return np.max(np.linalg.norm(states - expected, axis=-1) / np.linalg.norm(expected, axis=-1))


@pytest.mark.parametrize("budget", [8, 256])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_states_equal_a_plain_pass_on_each_prompt_alone(both, architecture, budget, monkeypatch):
    model, plain = both(architecture)
    monkeypatch.setattr(model.engine, "budget", budget)

    states = model.capture(PROMPTS)

    assert model.engine.packed == ARCHITECTURES[architecture][2]
    assert (states.shape, states.dtype) == ((len(PROMPTS), 4, 32), np.float32)
    assert relative_error(states, np.stack([plain.states(p) for p in PROMPTS])) < 1e-4


def test_layers_are_numbered_as_hidden_states_with_the_last_before_the_norm(both):
    model, plain = both("llama")
    ids = plain.tokenizer(PROMPTS[1], return_tensors="pt").input_ids
    with torch.no_grad():
        hidden = torch.stack(plain.model(ids, output_hidden_states=True).hidden_states)[:, 0, -1]
        states = model.capture([PROMPTS[1]])[0]
        normed = plain.model.model.norm(torch.from_numpy(states[-1]))

    assert relative_error(states[:-1], hidden[:-1].numpy()) < 1e-4
    assert relative_error(normed.numpy(), hidden[-1].numpy()) < 1e-4


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_the_check_at_load_catches_a_window_that_the_config_hides(checkpoint, monkeypatch, dtype):
    monkeypatch.setattr(packing, "WINDOWS", ())
    assert not load_model(checkpoint("sliding"), dtype).engine.packed


def test_half_precision_still_packs(checkpoint):
    model = load_model(checkpoint("llama"), "bfloat16")
    assert (model.engine.packed, model.dtype) == (True, "bfloat16")


@pytest.fixture(params=[1, 2], ids=["torch's kernels", "oneDNN's"])
def either_processor(request, monkeypatch):
    monkeypatch.setattr("numlens.lm.local.kernels.speed_gain", lambda *_: request.param)


@pytest.mark.usefixtures("either_processor")
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.1)])
def test_a_long_run_is_right_and_leaves_nothing_behind(both, checkpoint, dtype, tolerance):
    model, plain = load_model(checkpoint("llama"), dtype), both("llama")[1]
    prompts, environment = [f"{n} is the area of Texas?" for n in range(30)], dict(os.environ)
    model.engine.budget = 30  # enough passes for the weights to be copied

    states = model.capture(prompts)
    for block in model.engine.network.blocks:
        block.mlp.down_proj.weight.data.zero_()

    assert relative_error(states, np.stack([plain.states(p) for p in prompts])) < tolerance
    assert relative_error(model.capture(prompts), states) > 0.5
    assert dict(os.environ) == environment


@pytest.mark.usefixtures("either_processor")
@pytest.mark.parametrize("architecture", ["llama", "sliding"])
def test_half_precision_captures_and_generates_in_one_run(checkpoint, architecture):
    model = load_model(checkpoint(architecture), "bfloat16")
    tokens = model.encoder.plain(PROMPTS[1]).tokens
    read, asked = in_order(model.engine.run([Capture(tokens), Generate(tokens, 3, never)]))
    assert relative_error(read.states, model.capture(PROMPTS[1:2])[0]) < 0.05
    assert [model.encoder.decode(asked.tokens)] == model.complete(PROMPTS[1:2], 3)


def test_a_model_split_over_memory_and_disk_gives_the_same_results(both, checkpoint, tmp_path):
    on_disk = {"model.layers.1": "disk", "model.layers.2": "disk", "lm_head": "disk"}
    rest = ["model.embed_tokens", "model.layers.0", "model.norm", "model.rotary_emb"]
    device = dict.fromkeys(rest, "cpu") | on_disk
    split = load_model(checkpoint("llama"), "float32", device=device, offload_folder=tmp_path)
    whole, _ = both("llama")

    assert split.engine.packed and split.engine.network.blocks[1].mlp.up_proj.weight.is_meta
    assert relative_error(split.capture(PROMPTS), whole.capture(PROMPTS)) < 1e-5
    assert split.complete(PROMPTS) == whole.complete(PROMPTS)


def test_untrained_weights_depend_on_the_seed_alone(both, checkpoint):
    first, again, other = (
        load_model(checkpoint("llama"), untrained_seed=seed).capture(PROMPTS) for seed in (5, 5, 6)
    )
    assert np.array_equal(first, again)
    assert relative_error(first, other) > 0.5
    assert relative_error(first, both("llama")[0].capture(PROMPTS)) > 0.5


def test_a_checkpoint_with_missing_weights_is_refused(tmp_path):
    path = save_tiny(tmp_path) / "model.safetensors"
    save_file({k: v.clone() for k, v in load_file(path).items() if ".1.mlp" not in k}, path)
    with pytest.raises(ValueError, match="lacks 3 weights"):
        load_model(tmp_path)


def test_a_state_that_is_not_finite_names_its_layer_and_prompt(checkpoint):
    model = load_model(checkpoint("llama"))
    model.engine.network.blocks[1].mlp.down_proj.weight.data[0, 0] = float("inf")
    with pytest.raises(ValueError, match=r"layer 2 of the prompt 'Texas\?'"):
        model.capture(["Texas?"])


@pytest.mark.parametrize("extreme", [7e4, 1e-7])
@pytest.mark.parametrize("order", [[0, 1, 2], [1, 2, 0], [2, 0, 1]])
def test_only_a_layer_that_float16_cannot_hold_stays_in_float32(tmp_path, rng, extreme, order):
    states = rng.uniform(1, 2, (3, 2, 4)).astype(np.float32)
    states[1, 1] *= extreme
    with write_layers(tmp_path, states.shape, "float16") as writer:
        for row in order:
            writer.write(row, states[row], prompt="")

    narrow, wide = (np.load(tmp_path / f"layer_00{layer}.npy") for layer in (0, 1))
    assert (narrow.dtype, wide.dtype) == (np.float16, np.float32)
    assert np.array_equal(narrow, states[:, 0].astype(np.float16))
    assert np.array_equal(wide[1], states[1, 1])
    assert np.array_equal(wide[::2], states[::2, 1].astype(np.float16))


def test_layer_files_are_plain_numpy_whatever_the_order_of_writing(tmp_path, rng):
    states = rng.normal(size=(5, 3, 4)).astype(np.float32)
    with write_layers(tmp_path, states.shape, "float32") as writer:
        for row in rng.permutation(5):
            writer.write(row, states[row], prompt="")
    assert np.array_equal(np.load(tmp_path / "layer_002.npy"), states[:, 2])


@pytest.mark.parametrize(("prompt", "cause"), [("", "empty"), ("a b " * 2000, "room for 1024")])
def test_a_prompt_that_cannot_run_is_refused(both, prompt, cause):
    with pytest.raises(ValueError, match=cause):
        both("gpt2")[0].capture([prompt])


def tasks(*prompts):
    return [Task(place, None, tuple(tokens)) for place, tokens in enumerate(prompts)]


@given(
    st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=9), min_size=1), st.integers(1, 20)
)
def test_every_prompt_sees_exactly_its_own_tokens(prompts, budget):
    found = {}
    for tree in pack(tasks(*prompts), budget):
        for task, seen in zip(tree.tasks, tree.visibility()[tree.ends], strict=True):
            assert np.array(tree.positions)[seen].tolist() == list(range(seen.sum()))
            found[task.place] = np.array(tree.tokens)[seen].tolist()
    assert found == dict(enumerate(prompts))


def test_a_shared_prefix_is_computed_once():
    (tree,) = pack(tasks((1, 2, 3), (1, 2, 4), (1, 2), (1, 2, 3)), 99)
    assert tree.tokens == [1, 2, 3, 4]


@pytest.mark.parametrize("adds", ["$A", "<s> $A", "<s> $A </s>"])
def test_names_and_chats_get_one_start_token_and_no_end_token(adds):
    encoder = Encoder(make_tokenizer(adds=adds))
    for tokens in (encoder.plain("Texas", start_token=True).tokens, encoder.chat("Texas").tokens):
        assert (tokens[0], tokens.count(0), tokens.count(1)) == (0, 1, 0)


@pytest.mark.parametrize(("name", "token"), [("Davis Jr.", ".?"), ("Y (Z)", ")?"), ("札幌", "Į")])
def test_a_names_last_token_is_found_by_its_characters(name, token):
    encoder = Encoder(make_tokenizer(adds="<s> $A"))
    for encoded in (encoder.plain(f"Where is {name}?"), encoder.chat(f"Where is {name}?")):
        assert encoder.spell(encoded.tokens[encoded.token_before(len(f"Where is {name}"))]) == token


def test_a_name_that_spells_a_special_token_stays_text():
    assert 1 not in Encoder(make_tokenizer()).plain("The </s> band", literal=True).tokens


def test_jobs_get_different_gpus_and_a_missing_one_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with claim_gpus(1, "abc") as first, claim_gpus(2, "abc") as second:
        assert (first, second) == ([0], [1, 2])
    with claim_gpus(3, "abc") as freed:
        assert freed == [0, 1, 2]
    with pytest.raises(ValueError, match="asks for 1 GPU"), claim_gpus(1, []):
        pass


@pytest.mark.parametrize("shared", [0, 5, 300])
def test_attention_by_runs_equals_attention_over_all_keys(shared, rng):
    prompts = [(*[7] * shared, *rng.integers(3, size=12)) for _ in range(40)]
    (tree,) = pack(tasks(*prompts), 1000)
    visible = tree.visibility()
    query, key, value = torch.randn(3, 1, 2, len(visible), 8, generator=torch.manual_seed(0))
    mask = torch.from_numpy(visible[:])
    expected = torch.nn.functional.scaled_dot_product_attention(query, key, value, mask, scale=0.3)

    output, _ = TreeAttention(visible, keep=False)(None, query, key, value, scaling=0.3)

    assert visible.trunk == shared + 12
    assert torch.allclose(output.transpose(1, 2), expected, atol=1e-5)


def test_capture_can_encode_as_a_study_does(both):
    model, plain = both("llama")
    name, chat = model.capture(["Texas"], start_token=True), model.capture(["Texas"], chat=True)
    assert name[0] == pytest.approx(plain.states("<s>Texas"), abs=2e-3)
    assert chat[0] == pytest.approx(plain.states("<s>user: Texas"), abs=2e-3)
