"""An audit asks as the model's user would."""

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

from numlens.conversations import Conversation
from numlens.data.prompts import cue_for
from numlens.lm import asking, load_model
from numlens.lm.local.tokens import Encoder
from numlens.lm.reader.readings import read_replies
from numlens.lm.settings import GenerationSettings
from support.models import TEMPLATE, make_tokenizer

USUAL = GenerationSettings(chat=None, decoding="numeric", max_new_tokens=6, reasoning=0)
QUESTION, OPEN_SENTENCE = "How many legs has a spider?", "The number of legs is"


def ask(model, texts, **generation):
    turns = [Conversation.of_one(text).to_json() for text in texts]
    rows = pd.DataFrame({"turns": turns, "cue": map(cue_for, texts), "name": ""})
    rows = rows.assign(unit=None, axis=None, question=texts, truth=np.nan, scale=np.nan, factor=1)
    rows = rows.join(asking.ask(model.engine, rows, replace(USUAL, **generation)))
    return rows.drop(columns="factor").join(read_replies(rows, None, None))


def test_a_question_gets_the_template_and_a_free_reply_and_an_open_sentence_neither(both):
    model, plain = both("llama")
    question, sentence = ask(model, [QUESTION, OPEN_SENTENCE]).itertuples()

    assert question.answer == plain.complete(f"<s>user: {QUESTION}\nassistant:", 6)
    assert question.chat and not question.numeric and sentence.numeric and not sentence.chat


@pytest.mark.parametrize(("chat", "wrapped"), [(True, [True, True]), (False, [False, False])])
def test_the_template_can_be_turned_on_or_off_for_all(both, chat, wrapped):
    assert ask(both("llama")[0], [QUESTION, OPEN_SENTENCE], chat=chat)["chat"].tolist() == wrapped


def test_free_decoding_forces_nothing(both):
    model, plain = both("llama")
    (row,) = ask(model, [QUESTION], chat=False, decoding="free").itertuples()
    assert not row.forced and row.answer == plain.complete(f"{QUESTION}\nA:", 6)


def test_a_real_models_reply_is_read_where_it_stands_unless_it_is_cut_off():
    model = load_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    texts = ["In what year was Mozart born?"]

    whole, cut = (ask(model, texts, max_new_tokens=most).iloc[0] for most in (64, 3))

    assert whole["answer"][int(whole["start"]) : int(whole["end"])] == "1756"
    assert (whole["output"], whole["read_by"]) == (1756, "only number")
    assert np.isnan(cut["output"]) and cut["unread"] == "cut off"


def test_reasoning_that_a_template_always_opens_is_closed_before_any_answer():
    tokenizer = make_tokenizer()
    tokenizer.chat_template = TEMPLATE.replace("assistant:", "assistant:<think>\n")
    encoder, turns = Encoder(tokenizer), Conversation.of_one("Is <think> a tag?")

    for encoded in (encoder.chat("Hi"), encoder.conversation(turns)):
        assert encoded.text.endswith("assistant:<think>\n\n</think>\n\n")
    assert encoder.conversation(turns, thinking=True).text.endswith("assistant:<think>\n")
    assert Encoder(make_tokenizer()).conversation(turns).text.endswith("assistant:")
