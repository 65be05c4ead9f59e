"""Quantised weights, rotary factors that switch, and the chat templates of newer models."""

import json
from itertools import count

import numpy as np
import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file

from numlens import InputError
from numlens.conversations import Conversation
from numlens.lm import Patch, load_model
from numlens.lm.interface import Attribute, Score, in_order
from numlens.lm.local.memory import gpu_fit_error
from numlens.lm.local.tokens import Encoder
from numlens.paths import ROOT
from support.models import MODERN, Plain, make_tokenizer, save_tiny

SHORT, LONG = "How high is Oslo?", "How high is Oslo, which lies in Norway by the sea? " * 3
IDS = {"vocab_size": 600, "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}


def save(folder, config):
    torch.manual_seed(0)
    hf.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    make_tokenizer().save_pretrained(folder)


def quantise(folder, weights, **settings):
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    config = json.loads((folder / "config.json").read_text()) | {"quantization_config": settings}
    (folder / "config.json").write_text(json.dumps(config))
    return config


@pytest.fixture
def hopper(monkeypatch):
    """A GPU on which transformers would keep the weights as they are, and fetch a kernel."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda *_: (9, 0))
    for name in ("is_triton_available", "is_kernels_available"):
        monkeypatch.setattr(f"transformers.quantizers.quantizer_mxfp4.{name}", lambda *_: True)


def test_fp8_weights_are_widened_and_counted_so(tmp_path, hopper):
    weights, plain = load_file(save_tiny(tmp_path) / "model.safetensors"), Plain(tmp_path)
    for name in [name for name in weights if name.endswith("_proj.weight")]:
        narrow = (weights[name] / 0.01).to(torch.float8_e4m3fn)
        blocks = [size // 16 for size in narrow.shape]
        weights |= {name: narrow, f"{name}_scale_inv": torch.full(blocks, 0.01)}
        plain.model.get_parameter(name).data = 0.01 * narrow.float()
    config = quantise(tmp_path, weights, quant_method="fp8", weight_block_size=[16, 16])

    states = load_model(tmp_path, "float32", device="cpu").capture([SHORT])[0]

    assert np.asarray(states) == pytest.approx(plain.states(SHORT), abs=1e-4)
    assert "have room for" in gpu_fit_error(config, "auto", [10**5])


def test_mxfp4_weights_are_widened(tmp_path, hopper):
    shape = MODERN | {"intermediate_size": 32, "head_dim": 8, "num_local_experts": 2}
    save(tmp_path, hf.GptOssConfig(**shape, **IDS, num_experts_per_tok=1))
    weights = load_file(tmp_path / "model.safetensors")
    for name in [name for name in weights if name.endswith(("gate_up_proj", "down_proj"))]:
        experts, _, outputs = weights.pop(name).shape
        # Each half of a byte is the code of 1, and each block's scale is 2 to the power of -3.
        weights[f"{name}_blocks"] = torch.full((experts, outputs, 1, 16), 0x22, dtype=torch.uint8)
        weights[f"{name}_scales"] = torch.full((experts, outputs, 1), 124, dtype=torch.uint8)
    quantise(tmp_path, weights, quant_method="mxfp4")

    model = load_model(tmp_path, "bfloat16", device="cpu")

    module = model.engine.network.module
    assert module.model.layers[0].mlp.experts.down_proj.unique().tolist() == [0.125]
    assert np.isfinite(model.capture([SHORT])).all()


@pytest.mark.parametrize("window", [None, 4096])
def test_a_short_prompt_beside_one_past_the_rotary_threshold_is_read_as_alone(tmp_path, window):
    rotary = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [9.0] * 4}
    lengths = {"original_max_position_embeddings": 32, "max_position_embeddings": 256}
    options = {"rope_parameters": rotary, "sliding_window": window, "initializer_range": 0.2}
    save(tmp_path, hf.Phi3Config(**MODERN, **IDS, **lengths, **options))
    model, plain = load_model(tmp_path), Plain(tmp_path)

    states = np.asarray(model.capture([SHORT, LONG]))

    assert states == pytest.approx(np.stack([plain.states(SHORT), plain.states(LONG)]), abs=1e-3)
    assert model.complete([SHORT, LONG], 4) == [plain.complete(text, 4) for text in (SHORT, LONG)]


@pytest.mark.parametrize("kind", ["gradient", "patch"])
def test_a_gradient_or_a_patchs_source_that_runs_out_of_memory_is_tried_again(checkpoint, kind):
    model, passes = load_model(checkpoint("llama")), count()
    tokens, other = model.encode(SHORT).tokens, model.encode(SHORT).tokens[::-1]
    patched = Score(tokens, 2, edits=Patch(1, 1, other))
    request = Attribute(tokens, 2, other) if kind == "gradient" else patched
    right = in_order(model.engine.run([request]))

    def fail_once(*_):
        if next(passes) == 0:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    with model.engine.network.module.get_input_embeddings().register_forward_pre_hook(fail_once):
        assert in_order(model.engine.run([request])) == right


def encoder_with(template):
    tokenizer = make_tokenizer()
    tokenizer.chat_template = template
    return Encoder(tokenizer)


@pytest.mark.parametrize(
    ("call", "shown"),
    [
        ("{{ c.function.arguments | tojson }}", '{"which": "latest"}'),
        (
            "{% for k, v in c.function.arguments | items %}{{ k }}={{ v }}{% endfor %}",
            "which=latest",
        ),
    ],
)
def test_a_tool_calls_arguments_reach_the_template_as_a_mapping(call, shown):
    calls = "{% for c in m.tool_calls or [] %}[" + call + "]{% endfor %}"
    encoder = encoder_with("{% for m in messages %}{{ m.content }}" + calls + "{% endfor %}")
    rows = map(json.loads, (ROOT / "data/billing.jsonl").read_text().splitlines())
    turns = next(row["messages"] for row in rows if row["id"] == "lookup-due")
    turns[1]["content"] = ""

    assert f"[{shown}]" in encoder.conversation(Conversation.from_dicts(turns)).text

    turns[1]["tool_calls"][0]["function"]["arguments"] = "{which"
    with pytest.raises(InputError, match="no JSON"):
        encoder.conversation(Conversation.from_dicts(turns))


def test_a_reply_is_read_after_the_marker_of_its_channel():
    encoder = encoder_with(
        "{% for m in messages %}<|start|>{{ m.role }}"
        "{% if m.role == 'assistant' %}<|channel|>final{% endif %}<|message|>{{ m.content }}<|end|>"
        "{% endfor %}{% if add_generation_prompt %}<|start|>assistant{% endif %}"
    )
    question = Conversation.of_one("How many?")
    for encoded in (encoder.chat("How many?"), encoder.conversation(question)):
        assert encoded.text.endswith("<|start|>assistant<|channel|>final<|message|>")
    assert encoder.conversation(question, thinking=True).text.endswith("<|start|>assistant")
