"""A tiny model that is trained to answer two attributes from what its names' embeddings hold."""

from itertools import product

import numpy as np
import pandas as pd
import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from numlens.config import AnswerFormat, Answers, Completion
from numlens.experiments.disentangling import wordings
from numlens.experiments.disentangling.spec import Asked, Design
from support.editing import pin, run_disentangling, study_files
from support.planted import facts_of

SPLITS = {"train": 240, "dev": 80, "test": 80}
NAMES = ["".join(letters) for letters in product("BDGKLMNPRV", "aeiou", "bdlmnrst")]
# The model answers a digit here too, so the margin of a high one over a low one compares.
COMPLETION = Completion("Q: When was {second} made?\nA (year):", smaller="3", larger="7")
ATTRIBUTES = {
    "made": Asked(
        "thing", "made", ("When was {entity} made?",), AnswerFormat("year"), None, COMPLETION
    ),
    "sold": Asked("thing", "sold", ("When was {entity} sold?",), AnswerFormat(), None),
}


def disentangled(folder, *, seed=0, with_editors=True, **storage):
    """Train a model, run the experiment on it, and return its tables."""
    files = study_files(folder, "disentangling")
    files.write(facts=save_storing_model(folder / "m", seed=seed, **storage))
    pin(files, folder / "m")
    design = Design(sources=("made",), attributes=ATTRIBUTES, answers=Answers(), seed=seed)
    return run_disentangling(files, design, with_editors=with_editors)[1]


def save_storing_model(folder, *, shared, correlation, seed=0):
    """Save a model that reads both digits from one feature if `shared`, and else from two.

    Returns the facts, whose labels are noisy. The two attributes correlate either way: if `shared`,
    the second digit is rounded at other places.
    """
    rng, texts = np.random.default_rng(seed), {name: list(_texts(name)) for name in ATTRIBUTES}
    tokenizer = _tokenizer([text for group in texts.values() for text in group])
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    config = hf.LlamaConfig(
        vocab_size=len(tokenizer), num_attention_heads=2, eos_token_id=0, **shape
    )
    config.initializer_range = 0.1
    torch.manual_seed(seed)
    model = hf.LlamaForCausalLM(config)
    embedding = model.model.embed_tokens.weight.requires_grad_(False).normal_()
    slot, *names = (tokenizer.encode(f" {name}")[0] for name in ["Name", *NAMES])
    embedding[:, :3] = 0
    embedding[slot, 2] = 6  # which marks a name

    def draw(count, correlation=0.3):
        first, second = rng.normal(size=(2, count))
        mixed = correlation * first + np.sqrt(1 - correlation**2) * second
        stored = np.stack([first, second if shared else mixed], axis=1)
        read = np.stack([first, first + 0.25], axis=1) if shared else stored
        states = embedding[slot] + 0.1 * torch.randn(count, 32)
        states[:, :2] = torch.tensor(2 * stored)
        return states, np.clip(np.round(5 + 2 * read), 1, 9)

    embedding[names], digits = draw(len(NAMES), correlation)
    _train(model, tokenizer, texts, slot, draw, rng)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    labels = np.clip(np.round(digits + rng.normal(0, 0.5, digits.shape)), 1, 9)
    facts = facts_of(dict(zip(ATTRIBUTES, labels.T, strict=True)), SPLITS)
    return facts.assign(name=pd.Series(NAMES * 2))


def _texts(attribute):
    asked = ATTRIBUTES[attribute]
    for prompts in (wordings.seen_prompts, wordings.new_prompts):
        yield from (prompt.text for prompt in prompts(asked, "Name"))


def _tokenizer(texts):
    words = Tokenizer(models.BPE())
    words.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    words.decoder = decoders.ByteLevel()
    corpus = [*texts, " " + " ".join([*NAMES, *"0123456789"])]
    words.train_from_iterator(
        corpus, trainers.BpeTrainer(special_tokens=["</s>"], show_progress=False)
    )
    return hf.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="</s>")


def _train(model, tokenizer, texts, slot, draw, rng, steps=300, batch=48):
    """Every example has a newly drawn entity, so that the model can only learn to read.

    Their values hardly correlate, or the model would learn to read one feature for both.
    """
    prompts = [
        (place, tokenizer.encode(t)) for place, group in enumerate(texts.values()) for t in group
    ]
    digits, (newline,) = [tokenizer.encode(f" {n}")[0] for n in range(10)], tokenizer.encode("\n")
    optimiser = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], 0.01)
    for step in range(steps):
        states, values = draw(batch)
        tokens, ends = torch.zeros(batch, max(len(p) for _, p in prompts) + 2, dtype=torch.long), []
        for row in range(batch):
            attribute, prompt = prompts[rng.integers(len(prompts))]
            answer = [digits[int(values[row, attribute])], newline]
            tokens[row, : len(prompt) + 2] = torch.tensor(prompt + answer)
            ends.append([len(prompt), len(prompt) + 1])
        inputs = model.model.embed_tokens(tokens)
        inputs[tokens == slot] = states
        rows, ends = torch.arange(batch)[:, None], torch.tensor(ends)
        logits = model.lm_head(model.model(inputs_embeds=inputs).last_hidden_state[rows, ends - 1])
        optimiser.param_groups[0]["lr"] = 0.01 * min(step / 40, 1, 2 * (1 - step / steps))
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), tokens[rows, ends].flatten()
        ).backward()
        optimiser.step()
