"""Ask a model about entities while their names are edited."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from numlens.analysis.directions import Sweep
from numlens.arrays import Floats
from numlens.data.prompts import direct_prompt
from numlens.lm.requests import Edit, Request
from numlens.steps.running import Running


@dataclass(frozen=True)
class Steerer:
    running: Running
    questions: Mapping[str, str]
    max_new_tokens: int

    def states(self, attribute: str, entities: pd.DataFrame, layers: list[int]) -> Floats:
        """Return (layers, entities, hidden) at the very token that `trials` edits."""
        encoded = (self._encode(attribute, name) for name in entities["name"])
        requests = [Request(tokens[: place + 1], capture=True) for tokens, place in encoded]
        states = np.empty((len(layers), len(requests), self.running.model.hidden), np.float32)
        for reply in self.running.model.run(requests):
            assert reply.states is not None
            states[:, reply.row] = reply.states[layers]
        return states

    def trials(
        self, source: str, target: str, entities: pd.DataFrame, sweeps: list[Sweep]
    ) -> pd.DataFrame:
        """Ask about `target` under each sweep. Equal requests, such as dose 0, are asked once."""
        rows, requests = [], list[Request]()
        for entity, name in entities["name"].items():
            tokens, place = self._encode(target, name)
            plain = Request(tokens, new_tokens=self.max_new_tokens)
            unedited = len(requests)
            requests.append(plain)
            for sweep in sweeps:
                keys = sweep.kind, sweep.control, sweep.layer, entity, name
                rows.append((*keys, 0.0, unedited))
                for dose, shift in sweep.shifts.items():
                    rows.append((*keys, dose, len(requests)))
                    requests.append(replace(plain, edit=Edit(place, sweep.layer, shift)))
        answers = pd.DataFrame(self.running.ask(requests, f"{source} → {target}"))
        columns = ["direction", "control", "layer", "entity_id", "name", "dose", "request"]
        table = pd.DataFrame(rows, columns=columns).assign(source=source, target=target)
        return table.join(answers, on="request").drop(columns="request")

    def _encode(self, attribute: str, name: str) -> tuple[tuple[int, ...], int]:
        text, end = direct_prompt(self.questions[attribute], name)
        encoded = self.running.to_answer(text)
        return encoded.tokens, encoded.token_before(end)
