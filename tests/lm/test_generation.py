import pytest

from numlens.lm import load_model
from numlens.lm.interface import Capture, Generate, in_order
from numlens.lm.local import packed
from numlens.lm.local.decoding import Decoding
from support.models import ARCHITECTURES, Plain, never

EXAMPLE = "Q: What is the area of Anaheim?\nA: 131\n\n"
PROMPTS = [
    "Q: What is the area of Sapporo?\nA: ",
    EXAMPLE + "Q: What is the area of Sapporo?\nA: ",
    EXAMPLE + "Q: What is the area of Yazd?\nA: 131\n\nQ: What is the area of 札幌?\nA: ",
    EXAMPLE + "Q: What is the area of Sapporo?\nA: ",
    EXAMPLE + "Q: What is the area of Sapporo?",
    "Texas",
]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_text_equals_greedy_generate_despite_the_checkpoints_sampling(
    both, architecture, monkeypatch
):
    model, plain = both(architecture)
    expected = [plain.complete(prompt, 8) for prompt in PROMPTS]
    for budget in (16, 32, 256):  # one tree at a time, several joined, and all in one
        monkeypatch.setattr(model.engine, "budget", budget)
        assert model.complete(PROMPTS, max_new_tokens=8) == expected


def test_text_equals_greedy_generate_on_a_real_model():
    source = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model, plain = load_model(source, "float32"), Plain(source)
    assert model.engine.packed
    assert model.complete(PROMPTS, 6) == [plain.complete(prompt, 6) for prompt in PROMPTS]


@pytest.mark.parametrize("architecture", ["llama", "sliding"])
def test_generation_ends_with_the_token_that_completes_a_stop_text(both, architecture):
    model, _ = both(architecture)
    whole = model.complete(PROMPTS, 12)
    stop = next(letter for letter in whole[0][3:] if letter.isascii() and letter.isalpha())

    stopped = model.complete(PROMPTS, 12, stop=[stop])

    assert len(stopped[0]) < len(whole[0])
    for short, long in zip(stopped, whole, strict=True):
        assert long.startswith(short) and (stop in short or short == long)


@pytest.mark.parametrize("architecture", ["llama", "alibi"])
def test_states_and_text_come_from_one_run(both, architecture):
    model, plain = both(architecture)
    tokens = model.encoder.plain(PROMPTS[1]).tokens

    read, reply = in_order(model.engine.run([Capture(tokens), Generate(tokens, 4, never)]))

    assert read.states == pytest.approx(plain.states(PROMPTS[1]), abs=1e-3)
    assert model.encoder.decode(reply.tokens) == plain.complete(PROMPTS[1], 4)


@pytest.mark.parametrize("budget", [4, 16, 256])
def test_long_answers_that_outlast_their_group_are_unchanged(both, budget, monkeypatch):
    model, plain = both("gpt2")
    monkeypatch.setattr(model.engine, "budget", budget)
    cases = list(zip(PROMPTS * 3, [2, 14, 3, 2, 5, 9, 2, 3, 12] * 2, strict=True))

    texts = model.engine.generate([Generate(prompt, most, never) for prompt, most in cases])

    assert [reply.text for reply in texts] == [plain.complete(*case) for case in cases]


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_replies_after_a_long_shared_context_equal_generate(both, architecture):
    model, plain = both(architecture)
    prompts = [EXAMPLE * 18 + f"Q: Where is place {n}?\nA:" for n in range(6)] + PROMPTS
    before = model.engine.network.computed_tokens

    texts = model.complete(prompts, 8)

    assert texts == [plain.complete(prompt, 8) for prompt in prompts]
    assert model.engine.network.computed_tokens - before < 2 * len(model.encode(prompts[0]).tokens)


def test_open_replies_take_their_limit_of_memory_and_one_tree_more_at_most(checkpoint, monkeypatch):
    model, sizes, joined = load_model(checkpoint("llama")), [], Decoding.joined
    model.engine.budget = budget = 128
    prompts = [f"{number} was the number of the house" for number in range(100, 300)]

    def measured(parts):
        whole = joined(parts)
        sizes.append(sum(keys.nbytes + values.nbytes for keys, values in whole.private))
        return whole

    def most_bytes(limit):
        sizes.clear()
        monkeypatch.setattr(packed, "DECODING_BYTES", limit / budget)
        model.complete(prompts, 2)
        return max(sizes)

    monkeypatch.setattr(Decoding, "joined", measured)
    one_tree = most_bytes(0)

    assert 3 * one_tree <= most_bytes(3 * one_tree) <= 4 * one_tree
