"""The servers that run on a CPU, each on loopback with a SmolLM2 model in float32."""

import json
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import gguf
import openai
import torch

from generation import ANSWER_ENDS, NEW_TOKENS
from workload import MODELS, USUAL_BATCH, tokenizer

START_SECONDS = 120
LLAMA_CPP, CONTEXT = "llama.cpp", 320  # tokens for each prompt and its reply


def commands(module: Any, scratch: Path) -> dict[str, list[Any]]:
    """Return each server's command, less its address.

    llama.cpp serves this module, if it is on the PATH. `transformers serve` is always of 135M.
    """
    serve = [Path(sys.executable).with_name("transformers"), "serve", MODELS["135M"]]
    found = {"`transformers serve`": [*serve, "--device", "cpu", "--dtype", "float32"]}
    if program := shutil.which("llama-server"):
        _write_gguf(module, weights := scratch / "model.gguf")
        options = {"-m": weights, "-np": USUAL_BATCH, "-c": CONTEXT * USUAL_BATCH}
        options |= {"-ctk": "f32", "-ctv": "f32", "-t": torch.get_num_threads()}
        found[LLAMA_CPP] = [program, *(word for pair in options.items() for word in pair)]
    return found


@contextmanager
def serving(command: list[Any]) -> Iterator[openai.OpenAI]:
    """Yield a client once the server has given its first answer."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = list(map(str, [*command, "--host", "127.0.0.1", "--port", port]))
    client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none", max_retries=0)
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(START_SECONDS):
                with suppress(openai.APIConnectionError, openai.InternalServerError):
                    complete(client, ["Hello"])
                    break
                time.sleep(1)
            yield client
        finally:
            server.terminate()


def complete(
    client: openai.OpenAI,
    texts: Sequence[str],
    max_tokens: int = NEW_TOKENS,
    stop: Sequence[str] = ANSWER_ENDS,
) -> list[str]:
    def one(text: str) -> str:
        options: dict[str, Any] = {"max_tokens": max_tokens, "stop": list(stop), "temperature": 0}
        return (
            client.completions.create(model=MODELS["135M"], prompt=text, **options).choices[0].text
        )

    with ThreadPoolExecutor(USUAL_BATCH) as pool:
        return list(pool.map(one, texts))


def _write_gguf(module: Any, path: Path) -> None:
    config, writer = module.config, gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    _add_tokenizer(writer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in module.named_parameters():
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, and not halves
            halves = weight.view(-1, 2, config.head_dim // 2, config.hidden_size)
            weight = halves.transpose(1, 2).reshape(weight.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight.detach().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer: gguf.GGUFWriter) -> None:
    tokens = tokenizer().convert_ids_to_tokens(range(len(tokenizer())))
    merges = json.loads(tokenizer().backend_tokenizer.to_str())["model"]["merges"]
    special = tokenizer().get_added_vocab()
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_eos_token_id(tokenizer().eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer().chat_template)
