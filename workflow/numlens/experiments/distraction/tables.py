"""An audit's tables."""

from numlens.experiments.distraction.spec import Distraction, baseline, detects, locates
from numlens.tables import BRACKETS, COUNT, Field, Layout, Table, estimate

TABLES = [
    Table(
        "distraction",
        "What each kind of distractor does. changed_blank, accuracy_blank and uses_stated are "
        "controls, on n_controls prompts. sampled is the share of replies that are not greedy. "
        "accuracy_constant is that of one fixed answer, limited the share of "
        "answers that were clamped, and chat the share asked in the template.",
        keys="model kind",
        columns="pull copied lost changed accuracy_clean accuracy parsed pointed forced n finding "
        "changed_blank accuracy_blank uses_stated n_controls sampled accuracy_constant "
        "limited chat",
        part="distraction",
        text="finding stopped unread_as",
        latex=Layout(
            "Pull of an irrelevant number, from 0 (immune) to 1 (a copier), by the kind of text "
            "that holds it. Copied is the share of answers that equal the number, and lost the "
            f"drop in the share that are right. {BRACKETS}",
            [
                Field(["kind"], form="text"),
                estimate("pull"),
                Field(["copied"], form="share"),
                Field(["lost"], "Lost", "share"),
                COUNT,
            ],
        ),
    ),
    Table(
        "distraction_groups",
        "The same for each group of prompts.",
        keys="model group kind",
        columns="pull copied lost",
        part="distraction",
    ),
    Table(
        "distraction_doses",
        "The shift of the number, and the change of the answer. Dose 0 has no number, and so no "
        "shift.",
        keys="model kind dose",
        columns="shift change",
        part="distraction",
        wanted=detects,
        headers={"shift": "number less the true value", "change": "answer less the clean one"},
    ),
    Table(
        "distraction_worst",
        "The prompts that were most pulled, and then others whose answer was lost, with both arms.",
        keys="model case",
        columns="kind prompt pull",
        part="distraction",
        text="clean_answer low_answer high_answer",
    ),
    Table(
        "distraction_exchanges",
        "For each of those, the clean, low and high prompt exactly as it was sent, which for a "
        "chat is its turns as JSON, and the reply.",
        keys="model case arm",
        columns="kind chat sent answer output start end",
        part="distraction",
        text="sent",
    ),
    Table(
        "distraction_answers",
        "Every prompt and reply, the clean ones too, with what was read from it, by what and "
        "where, or why it is unread.",
        keys="model prompt_id",
        columns="answer output read_by start end unread",
        part="distraction",
        leading="text number answer output truth kind",
        as_cards=True,
    ),
    Table(
        "distraction_wordings",
        "The pull of each wording.",
        keys="model kind wording",
        columns="pull",
        part="distraction",
    ),
    Table(
        "distraction_pairs",
        "Each prompt's own pull and loss.",
        keys="model case kind listed",
        columns="pull lost",
        part="distraction",
        text="identity",
    ),
    Table(
        "distraction_layers",
        "The effect of patching each layer and position.",
        keys="model layer position",
        columns="effect",
        part="located",
        wanted=locates,
        headers={"effect": "share of the difference restored"},
        words={"position": {"last": "last token"}},
    ),
    Table(
        "distraction_heads",
        "Each attention head's rank by the gradient's estimate, and its effect when patched.",
        keys="model layer head",
        columns="effect chosen estimate rank",
        part="located",
        wanted=locates,
    ),
    Table(
        "distraction_causes",
        "The effect of patching sets of heads, and of removing directions.",
        keys="model intervention",
        columns="effect",
        part="located",
        wanted=locates,
    ),
    Table(
        "detection",
        "The detector's AUROC, the share of answers that are pulled, and its gain over the "
        "baseline.",
        keys="model detector",
        columns="auroc pulled gain",
        part="detection",
        wanted=detects,
    ),
    Table(
        "distraction_change",
        "The paired difference in pull from a baseline.",
        keys="model kind baseline",
        columns="change",
        after_verdicts=True,
        wanted=lambda config: bool(baseline(config)) or len(config.models) > 1,
        text="baseline",
    ),
    Table(
        "gate",
        "The gate's result. pull and lost each have their bounds and limit, and clean "
        "accuracy its bound and floor.",
        keys="model kind",
        columns="result reason pull lost accuracy_clean",
        after_verdicts=True,
        wanted=lambda config: bool(config.section(Distraction).gate.limits),
        text="result",
    ),
]
