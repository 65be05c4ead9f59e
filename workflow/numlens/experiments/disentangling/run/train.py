"""Train each attribute's editors, at the layer and rank that do best on dev."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from numlens.arrays import Floats
from numlens.experiments.disentangling.run.tokens import position_of, states_at
from numlens.experiments.disentangling.spec import METHODS, OUTSIDE, Recipe
from numlens.limits import MOST_DIGITS
from numlens.lm.editors import natural_curve, save_editor, spread_levels
from numlens.lm.local.training import editing, loop
from numlens.lm.local.training.editing import EditExample, TrainableEdit
from numlens.lm.progress import in_stages
from numlens.lm.running import WhiteBoxSession, run_white_box
from numlens.lm.settings import ModelSettings, Placement
from numlens.paths import Inputs, Outputs
from numlens.store.tables import read_frame, write_frames

ANSWER_TOKENS = 12
FREE = ("learned", OUTSIDE)  # may write any state, while the others keep to natural ones

Steps = list[list[EditExample]]


def train_editors(
    input: Inputs,
    output: Outputs,
    *,
    model: ModelSettings,
    placement: Placement,
    recipe: Recipe,
    seed: int,
) -> None:
    """Save each source's editors. A killed job goes on from its last checkpoint."""
    examples, scales, choices = read_frame(input["examples"]), read_frame(input["scales"]), []
    work = output["editors"].parent / ".training" / input["pin"].stem
    all_steps = examples["source"].nunique() * recipe.all_steps
    with (
        run_white_box(input["pin"], model, placement) as session,
        in_stages(all_steps) as begin_stage,
    ):
        examples["reply"] = _target_replies(session, examples)
        for source, rows in examples.groupby("source"):
            (folder := output["editors"] / str(source)).mkdir(parents=True)
            scale = scales.loc[scales["source"] == source, ["knot", "level"]].to_numpy().T
            trainer = _Trainer(session, rows, scale, recipe, work / str(source), seed, begin_stage)
            chosen = {}
            for method in METHODS:
                losses = trainer.dev_losses(method)
                chosen[method] = min(losses, key=losses.__getitem__)
                choices += [
                    {"source": source, "method": method, "layer": layer, "rank": rank}
                    | {"dev_loss": loss, "chosen": (layer, rank) == chosen[method]}
                    for (layer, rank), loss in losses.items()
                ]
            for method, (layer, rank) in (chosen | {OUTSIDE: chosen["learned"]}).items():
                count = recipe.steps if method in FREE else recipe.subspace_steps
                edit = trainer.trained(method, layer, rank, count)
                save_editor(folder / f"{method}.npz", edit.frozen(layer, *trainer.scale(method)))
    write_frames(output, choices=pd.DataFrame(choices))


@dataclass(frozen=True)
class _Trainer:
    """Trains the edits of one attribute's `examples`, with checkpoints in the folder `work`."""

    session: WhiteBoxSession
    examples: pd.DataFrame
    quantiles: Floats  # (2, values): the training values, and their quantiles
    recipe: Recipe
    work: Path
    seed: int
    begin_stage: Callable[[int], None]  # takes a count of steps, for the console's time left

    def scale(self, method: str) -> tuple[Floats, Floats]:
        """Return the training values, and where each lies along the method's curve."""
        knots, levels = self.quantiles
        return knots, spread_levels(knots, levels) if method in FREE else levels

    def dev_losses(self, method: str) -> dict[tuple[int, int], float]:
        """Return the loss on dev of each (layer, rank), after a short training."""
        candidates = list(product(self._layers, (1,) if method == "pls" else self.recipe.ranks))
        if len(candidates) == 1:
            return {candidates[0]: np.nan}
        (dev,) = self._steps("dev", method, count=1)
        return {
            (layer, rank): self._editing.loss(
                self.trained(method, layer, rank, self.recipe.trial_steps), layer, dev
            )
            for layer, rank in candidates
        }

    def trained(self, method: str, layer: int, rank: int, count: int) -> TrainableEdit:
        """Return the method's edit after `count` steps."""
        edit: TrainableEdit
        if method in FREE:
            edit = editing.Learned(self.session.origin.hidden, rank, self.seed)
        else:
            edit = editing.Subspace(self._natural_curves[layer], rank, self.seed)
        if method == "pls":  # the subspace of one direction, as it is before any training
            return edit
        steps = self._steps("train", method, count=count)
        saved = loop.state_file(
            self.work / f"{method}-{layer}-{rank}-{count}",
            self.session.origin,
            (steps, self.examples["true_level"].tolist(), self.recipe, self.seed),
        )
        learn = partial(self._editing.learn, edit, layer)
        self.begin_stage(count)
        loop.train(edit, steps, learn, self.recipe.learning_rate, saved)
        return edit

    @cached_property
    def _layers(self) -> list[int]:
        return sorted({int(depth * self.session.origin.layers) for depth in self.recipe.depths})

    @cached_property
    def _editing(self) -> editing.Editing:
        return editing.Editing(self.session.origin.exclusive_engine(), self.recipe.hold_weight)

    @cached_property
    def _natural_curves(self) -> dict[int, Floats]:
        """Each layer's states at the training names, regressed on their true values."""
        rows = self.examples.query("split == 'train'").drop_duplicates("entity_id")
        states, levels = np.stack(states_at(self.session, rows, self._layers)), rows["true_level"]
        return {
            layer: natural_curve(states[:, place], levels.to_numpy())
            for place, layer in enumerate(self._layers)
        }

    def _steps(self, split: str, method: str, *, count: int) -> Steps:
        scale = self.scale(method)

        def example(row: Any) -> EditExample:
            prompt = self.session.encode(row.text)
            return EditExample(
                prompt=prompt.tokens,
                position=position_of(prompt, row, outside=method == OUTSIDE),
                level=float(np.interp(row.value, *scale)),
                reply=self.session.encoder.continuation(prompt, row.reply),
                is_held=row.source != row.target,
            )

        steps = self.examples.query("split == @split and step < @count").groupby("step")
        return [list(map(example, rows.itertuples())) for _, rows in steps]


def _target_replies(session: WhiteBoxSession, examples: pd.DataFrame) -> pd.Series:
    """Return target replies: the requested value if edited, or else the unedited answer."""
    is_held = examples["source"] != examples["target"]
    questions = examples.loc[is_held, "question"].unique()
    requests = session.questions(questions, ANSWER_TOKENS, [MOST_DIGITS] * len(questions))
    texts = [
        reply.text.lstrip() or "\n" for reply in session.model.generate(requests, "Held answers")
    ]
    unedited = examples["question"].map(dict(zip(questions, texts, strict=True)))
    return unedited.where(is_held, examples["requested"] + "\n")
