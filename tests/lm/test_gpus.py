"""What a model meets on a GPU node, as far as a CPU can show it."""

import json
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import peft
import pytest
import torch
import transformers as hf

from numlens import InputError
from numlens.lm import load_model
from numlens.lm.interface import Attribute, Generate, Score, in_order
from numlens.lm.local import devices, health, loading
from numlens.lm.local.checkpoint import Checkpoint
from numlens.lm.local.fetch import fetch_model
from numlens.lm.settings import Files, ModelSettings, Placement
from numlens.study.preflight import gpu_problems
from numlens.study.resources import Site
from support.models import make_tokenizer, never, save_tiny
from support.studies import study_with

ON_CUDA_OFFLINE = """
import sys, torch, transformers
from transformers.integrations import hub_kernels
hub_kernels.get_device_type = lambda *_, **__: "cuda"
torch.cuda.get_device_capability = lambda *_, **__: (9, 0)
try:
    transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1])
except ValueError:
    print("transformers alone needs the hub")
from numlens.lm import load_model
from numlens.lm.local import health
load_model(sys.argv[2]).capture(["a"])
load_model(sys.argv[1], untrained_seed=0).capture(["a"])
health.run_tiny_model(gpus=0)
"""


def test_a_model_loads_on_cuda_without_the_network(tmp_path):
    plain, named = save_tiny(tmp_path / "plain"), save_tiny(tmp_path / "named")
    config = json.loads((named / "config.json").read_text())
    config["attn_implementation"] = "kernels-community/flash-attn"
    (named / "config.json").write_text(json.dumps(config))
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}

    command = [sys.executable, "-c", ON_CUDA_OFFLINE, plain, named]
    done = subprocess.run(command, env=offline, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr[-3000:]
    assert "transformers alone needs the hub" in done.stdout


def test_the_doctors_tiny_model_meets_a_fault_of_the_real_loader(monkeypatch):
    def fail(*_, **__):
        raise ValueError("no kernel")

    monkeypatch.setattr(loading, "load_engine", fail)
    with pytest.raises(InputError, match=r"A tiny model cannot run.*no kernel"):
        health.run_tiny_model(gpus=0)


@pytest.mark.parametrize(
    ("gpus", "sold_as", "free_mib", "fits"),
    [(3, 48, 48_400, False), (4, 48, 45_500, True), (2, 80, 80_500, True), (1, 80, 80_500, False)],
)
def test_the_check_at_the_start_and_the_job_agree_on_70b(
    tmp_path, monkeypatch, gpus, sold_as, free_mib, fits
):
    shape = {"hidden_size": 8192, "intermediate_size": 28672, "num_hidden_layers": 80}
    shape |= {"num_attention_heads": 64, "num_key_value_heads": 8, "vocab_size": 128256}
    hf.LlamaConfig(**shape, dtype="bfloat16").save_pretrained(tmp_path / "big")  # and no weights
    entry = {"source": str(tmp_path / "big"), "gpus": gpus}
    study = study_with(models=["big"], model_catalog={"big": entry})
    fetch_model({}, {"pin": tmp_path / "pin"}, origin=Files.at(entry["source"], "", True))
    monkeypatch.setattr(devices, "visible_gpus", lambda: [f"{tmp_path.name}{n}" for n in range(4)])
    monkeypatch.setattr(devices, "free_memory", lambda own: dict.fromkeys(own, free_mib * 2**20))
    monkeypatch.setattr(loading, "load_engine", lambda *_, **__: sys.exit("It is being loaded."))

    faults = list(gpu_problems(study, "big", Site(gpu_memory_gb=str(sold_as)), cluster=True))

    how = ModelSettings("auto", False, None), Placement(gpus, None)
    with ExitStack() as held, pytest.raises(SystemExit if fits else InputError):
        assert Checkpoint(json.loads((tmp_path / "pin").read_text()), *how, held).engine
    assert not faults if fits else "need 141.1 GB" in faults[0]


def test_a_score_is_not_rounded_to_bfloat16(checkpoint):
    model, seen = load_model(checkpoint("llama"), "bfloat16"), []
    head, tokens = (
        model.engine.network.module.get_output_embeddings(),
        model.encode("In what year").tokens,
    )
    head.register_forward_hook(lambda _, states, __: seen.append(states[0][0].detach().double()))

    for request in (Score(tokens, 2), Attribute(tokens, 2, tokens)):
        (reply,) = in_order(model.engine.run([request]))

        exact = (seen[-1] @ head.weight.detach().double().T).log_softmax(dim=1)
        assert reply.logprob == pytest.approx(float(exact[[0, 1], tokens[-2:]].sum()), abs=1e-5)


@pytest.mark.parametrize("padding", [None, 64])
@pytest.mark.parametrize("saved", [{"modules_to_save": ["embed_tokens", "lm_head"]}, {}])
def test_a_lora_with_added_tokens_loads_with_its_own_tokenizer(tmp_path, saved, padding):
    base, tokenizer = save_tiny(tmp_path / "base"), make_tokenizer()
    tokenizer.add_tokens(["<sum>", "<end>"])
    module = hf.AutoModelForCausalLM.from_pretrained(str(base))
    module.resize_token_embeddings(len(tokenizer), pad_to_multiple_of=padding)
    config = peft.LoraConfig(target_modules=["q_proj"], init_lora_weights=False, **saved)
    trained = peft.get_peft_model(module, config).eval()
    trained.save_pretrained(tmp_path / "lora"), tokenizer.save_pretrained(tmp_path / "lora")
    ids = tokenizer("What is <sum> of it", return_tensors="pt").input_ids

    states = load_model(base, adapter=tmp_path / "lora").capture(["What is <sum> of it"])

    with torch.no_grad():
        expected = trained(ids, output_hidden_states=True).hidden_states[2][0, -1]
    assert np.asarray(states[0, 2]) == pytest.approx(expected.numpy(), abs=1e-4)


class Reads(torch.overrides.TorchFunctionMode):
    """Counts the calls that would wait for a GPU, and the shapes that reach fused attention."""

    WAITING = frozenset({"tolist", "item", "numpy", "cpu", "nonzero", "__bool__", "__float__"})

    def __init__(self):
        super().__init__()
        self.waits, self.attention_shapes, self.cudnn = 0, set(), False

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.waits += function.__name__ in self.WAITING
        if function.__name__ == "scaled_dot_product_attention":
            self.attention_shapes.add((args[0].shape, args[1].shape))
            self.cudnn |= torch.backends.cuda.cudnn_sdp_enabled()
        return function(*args, **kwargs or {})


def test_a_step_of_decoding_waits_once_and_gives_fused_attention_no_new_shape(checkpoint):
    model, counts = load_model(checkpoint("llama")), {}
    model.engine.network.pads = True  # as on a GPU
    model.engine.network.chooser._end_tokens = ()
    for steps in (4, 24):
        requests = [Generate(f"Q: When was N{n} born?\nA:", steps, never, 99) for n in range(30)]
        with Reads() as counts[steps]:
            in_order(model.engine.run(requests))

    assert counts[24].waits - counts[4].waits == 20 and counts[4].waits <= 5
    assert counts[24].attention_shapes == counts[4].attention_shapes != set()
    assert not counts[24].cudnn
