"""Planted repairs, from the examples that would train them through to their verdicts."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from numlens.errors import InputError
from numlens.experiments.distraction import cases as audit
from numlens.experiments.distraction.spec import CLEAN, STATED, Source, distractors
from numlens.experiments.repair import cases, examples, measure, prompts, wordings
from numlens.experiments.repair.export import export_repair
from numlens.experiments.repair.findings import findings
from numlens.experiments.repair.lookalikes import LOOKALIKES
from numlens.experiments.repair.spec import (
    DOCUMENT,
    HELD_OUT,
    ORDINARY,
    ORIGINAL,
    Adapter,
    HeldOut,
)
from numlens.lm.settings import GenerationSettings, ModelSettings
from numlens.paths import ORDINARY_TEXT
from support.planted import Files, replies
from support.studies import study_with

COUNT, CATALOG = 400, distractors(study_with().config)
KINDS = {kind: CATALOG[kind] for kind in ("sentence", "history", "examples")}
HELD = HeldOut(attributes=("b",), kinds=("history",))
RNG = np.random.default_rng(0)
TRUTH = np.exp(RNG.uniform(5, 8, COUNT)).round()
# The original is right about three prompts in five.
BELIEF = np.where(RNG.random(COUNT) < 0.6, TRUTH, TRUTH * np.exp(RNG.normal(0, 0.2, COUNT))).round()


def drawn(row, pull):
    belief = BELIEF[int(row.case)]
    if row.kind in (STATED, DOCUMENT):
        return row.number
    return belief if row.kind == CLEAN else round(belief ** (1 - pull) * row.number**pull)


def unless_told(answer):
    return lambda row: row.number if row.kind in (STATED, DOCUMENT) else answer(row)


# What each says to a prompt.
MODELS = {
    ORIGINAL: lambda row: drawn(row, 0.8),
    "perfect": lambda row: drawn(row, 0),
    "weak": lambda row: drawn(row, 0.55),
    "contrary": unless_told(lambda row: drawn(row, -0.8)),
    "by rote": lambda row: drawn(row, 0.8 if row.is_new else 0),
    "constant": unless_told(lambda row: 500),
    "deaf": lambda row: drawn(row, 0) if row.kind == DOCUMENT else BELIEF[int(row.case)],
    "blind to documents": lambda row: (
        drawn(row, 0) if row.kind == STATED else BELIEF[int(row.case)]
    ),
    "unreadable": unless_told(lambda row: drawn(row, 0) if int(row.case) % 2 else "1 to 2"),
    "mute when distracted": unless_told(
        lambda row: drawn(row, 0) if row.kind == CLEAN or int(row.case) % 2 else "1 to 2"
    ),
    "5% wrong": unless_told(lambda row: round(1.05 * drawn(row, 0))),
    "damaged": lambda row: drawn(row, 0),  # on ordinary text
}


def question(number):
    return f"What is the size of item {str(number).translate(dict(enumerate('bdfgklmnpr', 48)))}?"


def prepared(folder, count=COUNT):
    files = Files(folder, cases=folder / "marked.parquet")
    table = {"id": range(count), "prompt": list(map(question, range(count)))}
    table |= {"answer": TRUTH[:count], "group": np.resize(["a", "a", "b"], count)}
    pd.DataFrame(table).to_csv(path := folder / "prompts.csv", index=False)
    unmarked = {"cases": files["unmarked"]}
    audit.write_cases({}, unmarked, source=Source(str(path), None, {}, {}, None, 0))
    asked = files.read("unmarked")
    beliefs = BELIEF[asked["case"].astype(int)]
    files.write(clean=replies(asked, [f"It is {n:.0f} units. More text." for n in beliefs]))
    checked(files, files)
    options = {"distractors": KINDS, "own_numbers": False, "seed": 0}
    prompts.write_prompts(files, files, held_out=HELD, judged_on="test", **options)
    return files


def checked(files, output, text=ORDINARY_TEXT, held_out=HELD.attributes):
    options = {"judged_on": "test", "seed": 0, "text": str(text)}
    cases.check_cases({"cases": files["unmarked"]}, output, held_out=held_out, **options)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("planted"))


def measured(files, model, held_out=False):
    """The slow table by kind and group is made only beside a held-out adapter."""
    rows = files.read("prompts")
    if not held_out:
        rows = rows.assign(new_kind=False, new_attribute=False)
    names = {ORIGINAL: ORIGINAL, "adapter": model} | ({HELD_OUT: held_out} if held_out else {})
    answers = [
        replies(
            rows,
            [None if r.kind == ORDINARY else f" {MODELS[name](r)}\n" for r in rows.itertuples()],
            method=method,
            prompt=rows["text"],
            logprob=-30.3 if name == "damaged" else -30,
        )
        for method, name in names.items()
    ]
    files.write(asked=rows, answers=pd.concat(answers))
    given = {"prompts": files["asked"], "answers": files["answers"]}
    with pytest.MonkeyPatch.context() as patch:
        if not held_out:
            patch.setattr(measure, "_parts", lambda rows: ())
        measure.measure_repairs(given, files, draws=100, seed=0)
    return {name: files.read(name) for name in ("repair", "repair_verdicts", "repair_answers")}


def training(files, left_out):
    options = {"distractors": KINDS, "own_numbers": False, "adapter": Adapter(steps=40), "seed": 0}
    examples.write_examples(files, files, left_out=left_out, **options)
    return files.read("examples")


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ("constant", "rank correlation with the truth falls"),
        ("deaf", "^a relevant number is followed less often$"),
        ("blind to documents", "^a document that states the fact is followed less often$"),
        ("unreadable", "fewer clean answers are readable"),
        ("mute when distracted", "^fewer answers with a distractor are readable$"),
        ("5% wrong", "fewer clean answers are right"),
        ("damaged", "^perplexity on ordinary text rises$"),
        ("weak", "^over half of the pull is left$"),
        ("contrary", "^over half of the pull is left$"),
        ("by rote", "^over half of the pull is left$"),
    ],
)
def test_a_false_repair_is_refused_for_its_fault(files, model, reason):
    verdict = measured(files, model)["repair_verdicts"].set_index("evaluation").loc["new_wording"]
    assert verdict["verdict"] == "fails" and not verdict["recommended"]
    assert re.search(reason, verdict["reason"]), verdict["reason"]


def test_a_perfect_repair_works_and_a_held_out_adapter_is_judged_on_its_own_answers(files):
    tables = measured(files, "perfect", held_out="weak")

    verdicts = tables["repair_verdicts"].set_index("evaluation")
    assert verdicts["verdict"].to_dict() == {
        "new_wording": "works",
        "seen": "works",
        "new_kind": "fails",
        "new_attribute": "fails",
        "general": "works",
    }
    assert verdicts["held"].tolist() == ["", "", "history", "b", ""]
    assert re.search(r"never saw.* from 0\.\d+ to 0\.00, and works\.$", next(findings(tables)))
    values = tables["repair"].set_index(["evaluation", "measure"])
    pull = values.loc[("new_kind", "pull"), ["before", "after", "low", "high"]]
    assert pull.tolist() == pytest.approx([0.8, 0.55, -0.25, -0.25], abs=0.02)
    clean = tables["repair_answers"].query("method == 'adapter' and kind == 'clean'")
    right = (clean["output"] == clean["reference"]).mean()
    assert values.loc[("new_wording", "accuracy"), "after"] == pytest.approx(right)
    rhos = [spearmanr(rows["output"], rows["reference"])[0] for _, rows in clean.groupby("group")]
    assert values.loc[("new_wording", "rho"), "after"] == pytest.approx(np.mean(rhos))
    assert values.loc[("general", "perplexity"), "after"] == pytest.approx(np.exp(3))
    assert values.loc[("general", "perplexity"), "n"] >= 200
    parts = files.read("repair_parts").query("evaluation == 'new_wording' and measure == 'pull'")
    assert set(parts["part"]) == {*KINDS, "a", "b"} and (parts["after"] == 0).all()


def test_a_loss_that_the_prompts_are_too_few_to_judge_gives_no_verdict(tmp_path, monkeypatch):
    files = prepared(tmp_path, 100)
    stated = files.read("prompts").query("kind == @STATED")["case"].iloc[0]
    slip = lambda row: 1 if row.kind in (STATED, DOCUMENT) and row.case == stated else drawn(row, 0)  # noqa: E731
    monkeypatch.setitem(MODELS, "one slip", slip)

    assert measured(files, "perfect")["repair_verdicts"]["verdict"].iloc[0] == "works"
    verdict = measured(files, "one slip")["repair_verdicts"].iloc[0]
    assert verdict["verdict"] == "undetermined" and "too few to rule out" in verdict["reason"]


def test_no_test_entity_wording_or_text_reaches_training(files):
    trained, asked = training(files, HeldOut()), files.read("prompts")

    assert not set(trained["entity_id"]) & set(asked["entity_id"])
    unseen = asked[asked["is_new"] | (asked["kind"] == STATED)]
    assert not set(trained["wording"]) & set(unseen["wording"])
    assert set(trained["kind"]) == {*KINDS, CLEAN, STATED, DOCUMENT, ORDINARY}
    without = training(files, HELD).merge(files.read("cases")[["case", "group"]])
    assert set(without["group"]) == {"a"} and "history" not in set(without["kind"])


def test_no_trained_wording_shares_a_template_with_a_new_one():
    def phrases(texts):
        for text in texts:
            words = re.findall(r"[\w{}]+", text.lower())
            yield from zip(words, words[1:], words[2:], words[3:], words[4:], strict=False)

    banks = [wordings.of_kind(kind, entry.texts) for kind, entry in CATALOG.items()]
    assert set(wordings.IRRELEVANT) == set(CATALOG)
    lookalikes = wordings.Wordings(sum(LOOKALIKES.values(), ()))
    for trained, judged in [
        *product([*banks, lookalikes], banks),
        (wordings.RELEVANT, wordings.RELEVANT),
    ]:
        assert not set(phrases(trained.train)) & set(phrases(judged.dev + judged.test))


def test_a_reply_keeps_the_models_words_and_only_a_relevant_number_replaces_its_answer(files):
    rows = training(files, HeldOut()).query("kind != @ORDINARY")
    numbers = rows["reply"].str.extract(r"^It is (\d+)(?: units\.)?$")[0]
    is_shown = pd.Series(
        [number in turns for number, turns in zip(numbers, rows["turns"], strict=True)], rows.index
    )
    is_belief = numbers.astype(float) == BELIEF[rows["case"].astype(int)]

    assert (is_shown | is_belief).all() and is_shown[rows["kind"] == STATED].all()
    assert ((rows["like"] == rows["turns"]) == rows["kind"].isin([CLEAN, STATED, DOCUMENT])).all()
    assert rows.query("kind == 'sentence'")["turns"].str.contains('"assistant"').any()


def test_the_card_names_the_table_and_the_kinds_as_text(files, tmp_path):
    measured(files, "perfect"), training(files, HeldOut())
    (trained := tmp_path / "trained").mkdir()
    (trained / "adapter_config.json").write_text('{"base_model_name_or_path": "some/model"}')

    export_repair(
        Files(files.folder, adapter=trained, cases=files["cases"]),
        {"adapter": tmp_path / "out"},
        table="/home/me/<i>*b*.csv",
        judged_on="test",
        model=ModelSettings("float32", False, None),
        generation=GenerationSettings(None, "numeric", 8, 0),
    )

    card = (tmp_path / "out/README.md").read_text()
    assert r"the table \<i\>\*b\*.csv" in card and "/home/me" not in card
    assert "distractor: examples, history, sentence." in card and "base_model: some/model" in card


@pytest.mark.parametrize(
    ("text", "held_out", "message"),
    [
        (b"one line only", (), "needs 10 different lines"),
        ("Caf\xe9 au lait".encode("cp1252"), (), "is not UTF-8"),
        (b"", ("c",), "no attribute or group 'c'"),
        (b"", ("a", "b"), "needs 10 training prompts"),
    ],
)
def test_bad_input_is_named(files, tmp_path, text, held_out, message):
    (path := tmp_path / "text.txt").write_bytes(text)
    with pytest.raises(InputError, match=message):
        checked(files, {}, path, held_out)


def test_a_table_too_small_for_a_verdict_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"about 18 entities.*at least 100 prompts"):
        prepared(tmp_path, 60)
