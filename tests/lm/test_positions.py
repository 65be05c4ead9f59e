import numpy as np
import pytest

from numlens.lm.interface import in_order
from numlens.lm.running import capture_at

QUESTION = "What is the area of {entity} today?"


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "sliding"])
def test_the_entitys_last_token_and_its_mean_equal_plain_passes(both, architecture):
    (model, plain), names = both(architecture), ["Sammy Davis", "札幌", "today", "Sammy"]
    texts = ["Q: A?\n" + QUESTION.replace("{entity}", name) for name in names]
    asked = [
        capture_at(position, model.encode(text), text, QUESTION, name)
        for text, name in zip(texts, names, strict=True)
        for position in ("entity", "mean", "last")
    ]
    before = model.engine.network.computed_tokens

    read = in_order(model.engine.run(asked))

    if model.engine.packed:
        assert model.engine.network.computed_tokens - before <= sum(
            len(r.tokens) for r in asked[2::3]
        )
    for name, (last, mean, _), (at_last, pooled, _) in zip(
        names, *(zip(*[iter(own)] * 3, strict=True) for own in (asked, read)), strict=True
    ):
        assert model.encoder.decode(list(mean.tokens[-mean.pool :])).strip() == name
        hidden = plain.model(model.engine.network.tensor([last.tokens]), output_hidden_states=True)
        states = np.stack([layer[0].detach() for layer in hidden.hidden_states[:-1]])
        assert at_last.states[:-1] == pytest.approx(states[:, -1], abs=1e-3)
        assert pooled.states[:-1] == pytest.approx(states[:, -mean.pool :].mean(axis=1), abs=1e-3)
