"""An editor, in training and in use, against a plain hooked pass."""

import numpy as np
import pytest
import torch
import transformers as hf
from numlens.lm.local.training.editing import EditExample, Editing, Learned, Subspace
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers

from numlens.api.editors import SavedEditor
from numlens.lm import load_model
from numlens.lm.editors import FEATURES, features
from support.models import Plain

NAME, LAYER = "Ada King", 1
START = f"Q: Think of {NAME}"
PROMPT = f"{START}. When was this person born?\nA (year):"
KNOTS, LEVELS = np.array([1600.0, 2000]), np.array([0.0, 1])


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


def random_edit(method, rng):
    if method == "subspace":
        return Subspace(5 * rng.normal(size=(FEATURES, 32)), rank=8, seed=0)
    edit = Learned(32, rank=8, seed=0)
    edit.write.data.normal_()
    edit.read.data.normal_()
    return edit


@pytest.mark.parametrize("method", ["learned", "subspace"])
@pytest.mark.parametrize(("digits", "reply_tokens"), [(1, 6), (3, 4)])
def test_an_edit_equals_a_plain_hooked_pass(tmp_path, rng, method, digits, reply_tokens):
    save_model(tmp_path, digits)
    model, plain, edit = load_model(tmp_path), Plain(tmp_path), random_edit(method, rng)
    position, state = len(plain.tokenizer.encode(START)) - 1, plain.states(START)[LAYER]
    write, read, curve = (matrix.detach().numpy() for matrix in edit.matrices())
    size = np.sqrt(np.mean(state**2)) if method == "learned" else 1
    shift = torch.tensor(write @ (size * features(0.625) @ curve - read @ state)).float()

    def add(_, __, hidden):
        if hidden.shape[1] > 1:
            hidden[0, position] += shift

    whole = plain.tokenizer.encode(f"{PROMPT} 1850\n")
    unedited = plain.states(PROMPT)
    with plain.blocks[LAYER - 1].register_forward_hook(add), torch.no_grad():
        text, states = plain.complete(PROMPT, 8), plain.states(PROMPT)
        logs = plain.model(torch.tensor([whole])).logits[0, :-1].log_softmax(dim=1)
    surprise = -logs[range(-reply_tokens, 0), whole[-reply_tokens:]].sum().item()

    editor = SavedEditor(**vars(edit.frozen(LAYER, KNOTS, LEVELS)), model_id=None)
    edits = [editor.edit(model, PROMPT, NAME, value=1850)]
    assert model.complete([PROMPT], 8, stop=(), edits=edits) == [text]
    assert model.capture([PROMPT], edits)[0] == pytest.approx(states, abs=2e-3)
    assert np.abs(states - unedited).max() > 0.05
    prompt = model.encode(PROMPT)
    reply = model.encoder.continuation(prompt, "1850\n")
    example = EditExample(prompt.tokens, position, 0.625, reply, is_held=False)
    assert Editing(model.engine, 1).loss(edit, LAYER, [example]) == pytest.approx(surprise, 1e-3)
