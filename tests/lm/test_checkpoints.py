"""Adapters, wrappers, quantised weights, dated templates, and too little memory."""

import json
import os
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hf

from numlens import InputError
from numlens.config import Model
from numlens.experiments.comparison import run as comparison
from numlens.experiments.comparison.spec import Wording
from numlens.lm import load_model
from numlens.lm.interface import Capture, Choose, in_order
from numlens.lm.local import devices, hub
from numlens.lm.local.fetch import fetch_model
from numlens.lm.local.network import Network
from numlens.lm.local.tokens import Encoder
from numlens.lm.running import run_model
from numlens.lm.settings import Files, Placement
from numlens.store.activations import LayerWriter
from numlens.study import preflight
from support.models import MODERN, make_tokenizer, save_adapter, save_tiny, scarce
from support.studies import study_with

PROMPTS = [f"What is the area of {'very ' * (n % 7)}place {n}?" for n in range(40)]
MINE = SimpleNamespace(model="mine")


def study_of(source, **entry):
    return study_with(models=["mine"], model_catalog={"mine": {"source": str(source), **entry}})


def pinned(study, folder):
    fetch_model({}, {"pin": folder / "pin"}, origin=study.model_origin(MINE))
    return folder / "pin"


def refusal(study, site=None):
    job = SimpleNamespace(rule=SimpleNamespace(name="steer"), wildcards={"model": "mine"})
    return preflight.preflight(study, [job], cluster=True, site=site) or ""


@pytest.mark.parametrize("way", ["named", "alone", "beside"])
def test_an_adapter_is_applied_as_peft_applies_it(tmp_path, way):
    base = save_tiny(tmp_path / "base")
    bare = load_model(base)
    adapter = base if way == "beside" else tmp_path / "lora"
    plain = save_adapter(adapter, base)
    study = study_of(base, adapter=str(adapter)) if way == "named" else study_of(adapter)
    ids = torch.tensor([bare.encode(PROMPTS[0]).tokens])
    request = Choose(tuple(ids[0].tolist()), tuple(range(20)))
    how = study.model_settings(MINE), Placement(0, None)

    with run_model(pinned(study, tmp_path), *how) as running:
        logits, model_id = (
            running.model.choose([request])[0].logits,
            running.origin.engine.model_id,
        )

    assert logits == pytest.approx(plain(ids).logits[0, -1, :20].detach().numpy(), abs=1e-4)
    assert np.abs(np.subtract(logits, in_order(bare.engine.run([request]))[0].logits)).max() > 0.05
    assert not refusal(study) and not model_id.matches(bare.model_id)
    assert model_id.matches(load_model(adapter).model_id)


def test_an_adapter_for_another_model_or_none_at_all_is_refused(tmp_path, checkpoint):
    save_adapter(tmp_path / "lora", checkpoint("llama"))
    shallow = shutil.copytree(checkpoint("llama"), tmp_path / "shallow")
    rewrite(shallow, num_hidden_layers=2)
    for base in (shallow, checkpoint("gpt2")):
        with pytest.raises(InputError, match="does not fit this model"):
            load_model(base, adapter=tmp_path / "lora")
    assert "has no adapter_config.json" in refusal(study_of(shallow, adapter=str(shallow)))


def test_an_adapter_brings_its_template_and_its_bases_revision(tmp_path, checkpoint):
    save_adapter(tmp_path, checkpoint("llama"), revision="step1000")
    tokenizer = make_tokenizer()
    tokenizer.chat_template = "tuned: {{ messages[0].content }}"
    tokenizer.save_pretrained(tmp_path)
    assert load_model(tmp_path).encode("Hi", chat=True).text == "tuned: Hi"
    assert hub.resolve_adapter_base(Model(str(tmp_path))).revision == "step1000"


def test_a_folder_without_its_tokenizer_is_named(tmp_path, checkpoint):
    shutil.copytree(checkpoint("llama"), tmp_path / "m", ignore=shutil.ignore_patterns("tok*"))
    with pytest.raises(InputError, match=r"The tokenizer in .* cannot be loaded"):
        load_model(tmp_path / "m")


def test_half_a_download_is_not_pinned_when_the_hub_cannot_be_asked(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: str(tmp_path))
    (tmp_path / "config.json").write_text("{}")
    origin, output = Files("a/b", False, "main", True), {"pin": tmp_path / "pin"}
    (tmp_path / "model-00001-of-00002.safetensors").touch()
    with pytest.raises(InputError, match="not all here"):
        fetch_model({}, output, origin=origin)
    (tmp_path / "model-00002-of-00002.safetensors").touch()
    fetch_model({}, output, origin=origin)
    assert json.loads(output["pin"].read_text())["revision"] == tmp_path.name


def rewrite(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"quantization_config": {"quant_method": "awq", "bits": 4}}, "quantised (awq)"),
        ({"quantization_config": {"quant_method": "gptq", "bits": 4}}, "quantised (gptq)"),
        ({"quantization_config": {"quant_method": "new"}}, "quantised (new)"),
        ({"quantization_config": {"quant_method": "fbgemm_fp8"}}, "code from the hub"),
        ({"model_type": "gemma3n", "text_config": {"altup_num_inputs": 4}}, "gemma3n has several"),
        ({"model_type": "t5", "is_encoder_decoder": True}, "encoder-decoder"),
        ({"model_type": "homemade"}, "no causal language model of the type homemade"),
    ],
)
def test_what_cannot_run_is_refused_by_name_before_any_job(tmp_path, changes, cause):
    rewrite(save_tiny(tmp_path), **changes)
    assert cause in refusal(study_of(tmp_path, gpus=1))
    with pytest.raises(InputError) as caught:
        load_model(tmp_path)
    assert cause in str(caught.value)


def test_the_text_model_inside_mistral_3_is_read(tmp_path):
    tokenizer = make_tokenizer()
    text = MODERN | {"model_type": "mistral", "vocab_size": 600, "sliding_window": None}
    vision = {"model_type": "pixtral", "hidden_size": 8, "intermediate_size": 8}
    vision |= {"num_hidden_layers": 3, "num_attention_heads": 2, "head_dim": 4, "image_size": 32}
    config = hf.Mistral3Config(text_config=text, vision_config=vision, image_token_index=599)
    plain = hf.Mistral3ForConditionalGeneration(config).eval()
    plain.save_pretrained(tmp_path), tokenizer.save_pretrained(tmp_path)
    ids = tokenizer(PROMPTS[0], return_tensors="pt").input_ids

    model = load_model(tmp_path)

    hidden = torch.stack(plain(ids, output_hidden_states=True).hidden_states)[:-1, 0, -1]
    assert model.capture(PROMPTS[:3])[0, :-1] == pytest.approx(hidden.detach().numpy(), abs=1e-5)
    expected = plain.generate(ids, max_new_tokens=4, do_sample=False)[0, ids.shape[1] :]
    assert model.complete(PROMPTS[:1], 4) == [tokenizer.decode(expected, skip_special_tokens=True)]
    assert not refusal(study_of(tmp_path))


@pytest.mark.parametrize(("chat", "wrapped"), [(None, True), (True, True), (False, False)])
def test_chat_false_reaches_comparison(both, chat, wrapped):
    settings, model = study_of(".", chat=chat).model_settings(MINE), both("llama")[0]
    question = pd.DataFrame({"text": ["Is A B?"], "first_end": [4], "second_end": [6]})
    question = question.assign(wording="question", lead="", yes_word="Yes", no_word="No")
    (asker,) = comparison._askers(model, question, Wording(), settings)
    tokens = asker.encode(next(question.itertuples()))[0]
    assert ("user:" in model.encoder.decode(list(tokens))) == wrapped


def test_the_authors_wording_is_asked_in_a_chat_with_no_second_instruction(both):
    model = both("llama")[0]
    question = SimpleNamespace(text="Is A B? Say Yes.", first_end=4, second_end=6, lead="")
    question.wording = "authors"
    tokens = comparison.ComparisonEncoder(model.encoder, "Answer Yes or No.", "Yes", "No").encode(
        question
    )[0]
    assert model.encoder.decode(list(tokens)) == "user: Is A B? Say Yes.\nassistant:"


def test_the_disk_check_counts_the_format_of_weights_that_would_be_fetched(monkeypatch):
    def listed(*_, allow_patterns, **__):
        return [SimpleNamespace(file_size=7, will_download=True)] * (".bin" in allow_patterns[0])

    monkeypatch.setattr("huggingface_hub.snapshot_download", listed)
    monkeypatch.setattr(hub, "resolve_adapter_base", lambda entry: entry)
    assert hub.download_size(Model("a/b")) == 7


def test_a_template_cannot_tell_the_date():
    tokenizer = make_tokenizer()
    tokenizer.chat_template = '{{ strftime_now("%Y-%m-%d %H") }} {{ messages[0].content }}'
    assert Encoder(tokenizer).chat("Hi").text == "2024-07-26 00 Hi"


@pytest.mark.parametrize("architecture", ["llama", "sliding"])
def test_out_of_memory_halves_the_batch_and_changes_no_result(checkpoint, architecture):
    model = load_model(checkpoint(architecture))
    states, texts = model.capture(PROMPTS), model.complete(PROMPTS, 4)
    embedding = model.engine.network.module.get_input_embeddings()

    with embedding.register_forward_pre_hook(scarce(70)):
        assert model.capture(PROMPTS) == pytest.approx(states, abs=1e-3)
        assert model.complete(PROMPTS, 4) == texts and 1 < model.engine.budget <= 64
    with embedding.register_forward_pre_hook(scarce(2)), pytest.raises(InputError, match="memory"):
        model.capture(PROMPTS)


def test_out_of_memory_at_load_is_not_taken_for_a_refused_mask(checkpoint, monkeypatch):
    monkeypatch.setattr(Network, "forward", lambda *_, **__: scarce(0)(None, [torch.ones(1)]))
    with pytest.raises(torch.OutOfMemoryError):
        load_model(checkpoint("llama"))


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_padding_as_on_a_gpu_gives_few_shapes_and_the_same_results(checkpoint, architecture):
    model, shapes = load_model(checkpoint(architecture)), []
    prompts = [f"{n} {text}" for n in range(12) for text in PROMPTS[n:]]
    model.engine.budget = 128
    states, texts = model.capture(prompts), model.complete(prompts[:50], 4)
    model.engine.network.pads = True
    embedding = model.engine.network.module.get_input_embeddings()

    with embedding.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].numel())):
        assert model.capture(prompts) == pytest.approx(states, abs=1e-3)

    assert len(shapes) > 10 and {size % 16 for size in shapes} == {0}
    assert model.complete(prompts[:50], 4) == texts


@pytest.mark.parametrize("architecture", ["llama", "sliding"])
def test_each_pass_writes_the_block_after_the_last(
    both, session_of, architecture, tmp_path, monkeypatch
):
    model, blocks, write = both(architecture)[0], [], LayerWriter.write_rows
    session = session_of(architecture)
    session.origin.engine.budget = 32
    monkeypatch.setattr(
        LayerWriter, "write_rows", lambda own, rows: (blocks.append(sorted(rows)), write(own, rows))
    )
    captures = [Capture(model.encode(text).tokens) for text in PROMPTS]

    session.save_states(tmp_path, pd.DataFrame({"text": PROMPTS}), captures, storage="float32")

    assert [row for block in blocks for row in block] == list(range(40))
    assert 1 < sum(map(bool, blocks)) < 12
    texts = pd.read_parquet(tmp_path / "index.parquet")["text"].tolist()
    assert np.load(tmp_path / "layer_002.npy") == pytest.approx(
        model.capture(texts)[:, 2], abs=1e-4
    )


def test_another_users_lock_does_not_block(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with devices.claim_gpus(1, "a"):
        monkeypatch.setattr(os, "getuid", lambda: 54321)
        monkeypatch.setattr("time.sleep", lambda _: pytest.fail("It waits."))
        with devices.claim_gpus(1, "a") as own:
            assert own == [0]
