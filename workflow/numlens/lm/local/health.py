"""GPU health checks: whether torch can use the GPUs, and load a model onto one."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import torch

from numlens.errors import InputError
from numlens.lm.interface import Capture, Generate
from numlens.lm.local.checkpoint import Checkpoint
from numlens.lm.local.fetch import fetch_model
from numlens.lm.local.hub import cache_folder
from numlens.lm.settings import Files, ModelSettings, Placement
from numlens.paths import Inputs, Outputs
from numlens.store.records import read_record, write_record

OTHER_BUILD = "Install a build of torch for that driver, as docs/cluster.md describes."


def torch_problem(driver: str | None) -> str | None:
    """Return why torch cannot use this machine's GPUs, if it has some and cannot.

    `driver` is the highest version of CUDA that the driver runs, or None if there is none.
    """
    built = torch.version.cuda
    if driver is None or (built and torch.cuda.is_available()):
        return None
    if not built:
        return f"torch is built for the CPU, and the driver runs CUDA {driver}. {OTHER_BUILD}"
    if int(built.split(".")[0]) > int(driver.split(".")[0]):
        return f"torch is built for CUDA {built}, and the driver runs up to {driver}. {OTHER_BUILD}"
    return "torch finds no GPU. Check CUDA_VISIBLE_DEVICES, and that nvidia-smi lists one."


def try_gpu(input: Inputs, output: Outputs, *, cache: str) -> None:
    """Run a tiny model on the job's GPU, and record the card.

    `cache` is the folder of fetched models on the machine that submitted this job.
    """
    try:
        product = float((torch.ones(8, 8, device="cuda") @ torch.ones(8, 8, device="cuda"))[0, 0])
    except (AssertionError, RuntimeError) as error:
        raise InputError(
            f"torch {torch.__version__} cannot compute on the job's GPU: "
            f"{str(error).splitlines()[0][:200]}. Check `gpu_partition` in slurm/site.yaml, and "
            f"the driver there. {OTHER_BUILD}"
        ) from error
    if str(cache_folder()) != cache or not cache_folder().is_dir():
        raise InputError(
            f"The node cannot see {cache}. Set HF_HOME to a folder that all nodes share."
        )
    run_tiny_model(gpus=1)
    card = torch.cuda.get_device_properties(0)
    write_record(output["gpu"], {"name": card.name, "bytes": card.total_memory, "product": product})


def run_tiny_model(*, gpus: int) -> None:
    """Load and run a random model as a study's job does, so that its faults show in minutes."""
    with tempfile.TemporaryDirectory(prefix="numlens-doctor-") as scratch, ExitStack() as held:
        folder, pin = Path(scratch, "model"), Path(scratch, "pin.json")
        _save_tiny_model(folder)
        fetch_model({}, {"pin": pin}, origin=Files.at(str(folder), "main", weights=True))
        try:
            settings, placement = ModelSettings("auto", False, None), Placement(gpus, None)
            model = Checkpoint(read_record(pin, "pin"), settings, placement, held)
            model.capture([Capture((1, 2, 3)), Capture((1, 2, 4))])
            model.generate([Generate("1 2 3", max_tokens=3)])
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(f"A tiny model cannot run on the job's node: {error}") from error


def _save_tiny_model(folder: Path) -> None:
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    symbols = sorted(pre_tokenizers.ByteLevel.alphabet())
    letters = Tokenizer(models.BPE({symbol: n for n, symbol in enumerate(symbols)}, []))
    letters.pre_tokenizer = pre_tokenizers.ByteLevel()
    PreTrainedTokenizerFast(tokenizer_object=letters).save_pretrained(folder)
    config = LlamaConfig(
        vocab_size=len(symbols),
        hidden_size=128,
        intermediate_size=256,
        num_hidden_layers=2,
        num_attention_heads=2,
    )
    LlamaForCausalLM(config).to(torch.bfloat16).save_pretrained(folder)
