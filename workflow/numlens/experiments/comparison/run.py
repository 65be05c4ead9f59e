"""Have a model answer the comparison questions."""

from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import pandas as pd

from numlens.errors import InputError
from numlens.experiments.comparison.spec import ROLES, Wording
from numlens.lm.interface import Capture, Choice, Choose
from numlens.lm.local.tokens import Encoder
from numlens.lm.running import WhiteBoxSession, run_white_box
from numlens.lm.settings import ModelSettings, Placement
from numlens.lm.trials import trial_requests
from numlens.lm.word_pair import WordPair
from numlens.paths import Inputs, Outputs
from numlens.store.edits import read_edits
from numlens.store.tables import read_frame, write_frames

QUESTION = ["attribute", "split", "prompt_id", "pair", "polarity"]
COLUMNS = [*QUESTION, "direction", "control", "layer", "dose", "edited", "margin", "mass"]


@dataclass(frozen=True)
class ComparisonEncoder:
    """Encodes a comparison question, whose answer is the logit difference of two words."""

    encoder: Encoder
    instruction: str
    yes_word: str
    no_word: str
    chat: bool = True

    def encode(self, question: Any) -> tuple[tuple[int, ...], dict[str, int]]:
        """Return the tokens, and the positions of each name's last token and the prompt's last."""
        wording, lead = question.wording, question.lead
        instruction = self.instruction if wording == "question" else ""
        text = f"{question.text} {instruction}".rstrip()
        if wording in ("question", "authors") and self.chat and self.encoder.has_template:
            encoded = self.encoder.chat(lead + text)
        else:
            lead, text = (lead, text) if wording == "completion" else (f"{lead}Q: ", f"{text}\nA:")
            encoded = self.encoder.plain(lead + text, literal=True)
        places = {r: encoded.token_before(len(lead) + getattr(question, f"{r}_end")) for r in ROLES}
        return encoded.tokens, places | {"answer": len(encoded.tokens) - 1}

    @cached_property
    def words(self) -> WordPair:
        if (words := WordPair.of(self.encoder, self.yes_word, self.no_word)) is None:
            raise InputError(
                f"{self.yes_word!r} and {self.no_word!r} begin with the same token. Change them, "
                "or leave their wording out of `comparison.wordings`."
            )
        return words


def try_wordings(
    input: Inputs,
    output: Outputs,
    *,
    model: ModelSettings,
    placement: Placement,
    wording: Wording,
    pairs: int,
) -> None:
    """Record the margins of the first dev pairs in every wording."""
    prompts = read_frame(input["prompts"]).query("split == 'dev'")
    prompts = prompts[prompts["pair"].str.removeprefix("dev-").astype(int) < pairs]
    with run_white_box(input["pin"], model, placement) as session:
        prompts = session.share(prompts)
        askers = _askers(session, prompts, wording, model)
        requests = [
            Choose(asker.encode(question)[0], asker.words.choices)
            for asker, question in zip(askers, prompts.itertuples(), strict=True)
        ]
        replies = session.model.choose(requests, "Wordings")
    write_frames(
        output, "answers", margins=prompts[["prompt_id"]].assign(**_margin_columns(askers, replies))
    )


def compare(
    input: Inputs,
    output: Outputs,
    *,
    model: ModelSettings,
    placement: Placement,
    wording: Wording,
    storage: str,
) -> None:
    """Record every margin, and the states of the questions that will be probed."""
    with run_white_box(input["pin"], model, placement) as session:
        prompts = session.share(read_frame(input["prompts"]))
        askers = _askers(session, prompts, wording, model)
        index, captures, choices = [], [], []
        for asker, question in zip(askers, prompts.itertuples(), strict=True):
            tokens, positions = asker.encode(question)
            choices.append(Choose(tokens, asker.words.choices))
            if question.stated or not question.primary:
                continue
            for read, position in positions.items():
                captures.append(Capture(tokens[: position + 1]))
                entity = getattr(question, f"{read}_id", "")
                index.append((entity, question.attribute, question.prompt_id, read, question.text))
        described = pd.DataFrame(
            index, columns=["entity_id", "attribute", "prompt_id", "read", "text"]
        )
        replies = session.save_states(
            output["activations"], described, captures, storage=storage, beside=choices
        )
    margins = prompts[["prompt_id"]].assign(**_margin_columns(askers, replies))
    write_frames(output, "answers", margins=margins)


def intervene(
    input: Inputs, output: Outputs, *, model: ModelSettings, placement: Placement, wording: Wording
) -> None:
    """Record each planned edit's margin, after any `earlier` rows. Load no model if none."""
    trials, shifts = read_edits(input["edits"])
    if trials.empty:
        write_frames(output, "answers", trials=pd.DataFrame(columns=[*COLUMNS, "chosen"]))
        return
    with run_white_box(input["pin"], model, placement) as session:
        trials = session.share(trials, by="prompt_id").reset_index(drop=True)
        askers = _askers(session, trials, wording, model)

        def unedited(question: Any) -> tuple[Choose, int]:
            tokens, positions = askers[question.Index].encode(question)
            return Choose(tokens, askers[question.Index].words.choices), positions["second"]

        requests, places = trial_requests(trials, shifts, unedited, key="prompt_id")
        replies = session.model.choose(requests, "Edits")
    columns = _margin_columns(askers, [replies[place] for place in places])
    trials["edited"], trials["mass"] = columns["margin"], columns["mass"]
    # Each series starts at dose 0.
    trials["margin"] = trials["edited"].where(trials["dose"] == 0).ffill()
    trials = trials[trials["dose"] != 0].reindex(columns=[*COLUMNS, "chosen"])
    earlier = [read_frame(input["earlier"])] if "earlier" in input else []
    write_frames(output, "answers", trials=pd.concat([*earlier, trials]))


def _askers(
    session: WhiteBoxSession, questions: pd.DataFrame, wording: Wording, model: ModelSettings
) -> list[ComparisonEncoder]:
    """Return each question's `ComparisonEncoder`. A completion has its own two answer words."""
    asker = cache(
        partial(
            ComparisonEncoder, session.encoder, wording.instruction, chat=model.chat is not False
        )
    )
    return [asker(q.yes_word, q.no_word) for q in questions.itertuples()]


def _margin_columns(askers: list[ComparisonEncoder], replies: list[Choice]) -> dict[str, list[Any]]:
    return {
        "margin": [asker.words.margin(reply) for asker, reply in zip(askers, replies, strict=True)],
        "mass": [reply.mass for reply in replies],
    }
