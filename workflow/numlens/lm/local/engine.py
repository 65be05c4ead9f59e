"""The inference engine: runs every kind of request on a loaded model."""

import logging
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from numlens.answers.endings import end_of_reasoning
from numlens.conversations import Conversation
from numlens.errors import InputError
from numlens.lm.interface import (
    Attribute,
    Batch,
    Generate,
    Request,
    Score,
    States,
    Text,
    WhiteBoxModel,
)
from numlens.lm.interventions import Hold, Patch
from numlens.lm.local.devices import is_out_of_memory, release_memory
from numlens.lm.local.exactness import packing_obstacle
from numlens.lm.local.kernels import OneDNN, kernel_obstacle
from numlens.lm.local.network import Network
from numlens.lm.local.packed import run_packed
from numlens.lm.local.packing import pass_budget
from numlens.lm.local.padded import run_padded
from numlens.lm.local.patching import head_estimates, with_holds_filled, with_patches_filled
from numlens.lm.local.tasks import Continuation, Task, as_task
from numlens.lm.local.tokens import Encoder, after_last_turn
from numlens.lm.progress import progress_bar
from numlens.store.model_ids import ModelId

logger = logging.getLogger(__name__)


class Engine(WhiteBoxModel):
    """A loaded model. `packed` says whether its prompts form trees, or padded batches."""

    def __init__(self, module: Any, tokenizer: Any, model_id: ModelId | None = None) -> None:
        self.model_id, self.network = model_id, Network(module, tokenizer)
        config = self.network.config
        self.encoder = Encoder(tokenizer, getattr(config, "max_position_embeddings", None))
        self.layers, self.hidden = len(self.network.blocks), config.hidden_size
        self.dtype = str(module.dtype).removeprefix("torch.")
        self.budget = pass_budget(self.hidden, on_cpu=self.network.device.type == "cpu")
        obstacle = packing_obstacle(self.network)
        self.packed = obstacle is None
        logger.info("Engine: %s", f"padded, as {obstacle}" if obstacle else "packed prefixes")
        obstacle = kernel_obstacle(self.network)
        self.fast_kernels = obstacle is None
        logger.info("Kernels: %s", f"torch's own, as {obstacle}" if obstacle else "oneDNN")

    @property
    def has_template(self) -> bool:
        return self.encoder.has_template

    def run(self, requests: Sequence[Request[Any]], label: str = "") -> Iterator[Batch]:
        """Yield the replies a pass at a time, each with the place of its request."""
        tasks = [as_task(place, request, self.encoder) for place, request in enumerate(requests)]
        for task in tasks:
            self._check(task)
        with progress_bar(label, len(tasks)) as bar:
            for batch in self._batches(tasks):
                bar.update(len(batch))
                yield [(place, self._final(tasks[place], reply)) for place, reply in batch]

    def _batches(self, tasks: Sequence[Task]) -> Iterator[Batch]:
        left = {task.place: task for task in tasks}
        while left:
            with self.halving_when_out_of_memory():
                for batch in self._attempt(list(left.values())):
                    for place, _ in batch:
                        del left[place]
                    yield batch

    def _attempt(self, tasks: Sequence[Task]) -> Iterator[Batch]:
        passes = []
        for task in tasks:
            if isinstance(task.request, Attribute):
                yield [(task.place, head_estimates(self.network, task.request))]
            elif isinstance(task.request, Generate) and task.max_tokens < 1:
                yield [(task.place, Text("", finished=False))]
            else:
                passes.append(task)
        filled = with_holds_filled(self._passes, with_patches_filled(self.network, passes))
        yield from self._passes(filled)

    def _passes(self, tasks: Sequence[Task]) -> Iterator[Batch]:
        """Yield each pass's replies. Kernels apply to the passes, and not to code between them."""
        batches = (run_packed if self.packed else run_padded)(self.network, tasks, self.budget)
        kernels = OneDNN(self.network) if self.fast_kernels else None
        while True:
            with (
                kernels.computing() if kernels else nullcontext(),
                self.network.without_cudnn_attention(),
            ):
                batch = next(batches, None)
            if batch is None:
                return
            yield batch

    @contextmanager
    def halving_when_out_of_memory(self) -> Iterator[None]:
        """Catch an out-of-memory error and halve the token budget, for the caller to retry."""
        try:
            yield
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            traceback.clear_frames(error.__traceback__)  # which hold the failed pass's tensors
            self._halve_budget()

    def _halve_budget(self) -> None:
        if self.budget == 1:
            raise InputError(
                "The model runs out of memory even on one prompt at a time. Raise `gpus` or "
                "`mem_mb` in its `model_catalog` entry, or use a smaller `dtype`."
            )
        self.budget //= 2
        logger.info("Out of memory. Going on with passes of %d tokens", self.budget)
        release_memory()

    def _final(self, task: Task, reply: Any) -> Any:
        """Convert a reply to the interface's type, and reject non-finite states."""
        if isinstance(reply, Continuation):
            text = self._think_tag(reply.request) + reply.text
            return Text(text, reply.finished, reply.tokens, reply.mass, reply.forced, reply.capped)
        if (
            isinstance(reply, States)
            and not (finite := np.isfinite(reply.states).all(axis=1)).all()
        ):
            raise InputError(
                f"The state at layer {finite.argmin()} of the prompt {self._quote(task)} is not "
                f"finite in {self.dtype}. If that is float16, use bfloat16 or float32."
            )
        return reply

    def _think_tag(self, request: Generate) -> str:
        """Return "<think>" if the template opened a reasoning block, for the answer parser."""
        if not (request.thinking and isinstance(request.prompt, Conversation)):
            return ""
        rendered = self.encoder.conversation(request.prompt, thinking=True).text
        return "<think>" if end_of_reasoning(after_last_turn(rendered, request.prompt)) else ""

    def _check(self, task: Task) -> None:
        request, length, context = task.request, len(task.tokens), self.encoder.context
        if not length:
            raise InputError("A prompt is empty.")
        shortened = isinstance(request, Generate) and request.shorten
        if context and context < length + task.max_tokens and not shortened:
            raise InputError(
                f"The prompt {self._quote(task)} needs {length + task.max_tokens} tokens, and the "
                f"model has room for {context}."
            )
        unequal = isinstance(request, Attribute) and len(request.other) != length
        if unequal or (isinstance(request, Score | Attribute) and not 0 < request.count < length):
            raise InputError(f"The prompt {self._quote(task)} cannot be scored as asked.")
        heads = getattr(self.network.config, "num_attention_heads", 0)
        for edit in task.edits:
            head = getattr(edit, "head", None)
            if head is not None and not (0 <= head < heads and edit.layer < self.layers):
                raise InputError(f"The model has no head {head} that reads layer {edit.layer}.")
            if isinstance(edit, Patch):
                self._check_source(edit, task)
            if isinstance(edit, Hold):
                self._check_hold(edit, task)
            if not (0 <= edit.position < length and 0 <= edit.layer <= self.layers):
                raise InputError(
                    f"An edit at position {edit.position}, layer {edit.layer} lies outside the "
                    f"prompt {self._quote(task)}: {length} tokens, layers 0 to {self.layers}."
                )

    def _check_source(self, patch: Patch, task: Task) -> None:
        length = len(patch.source)
        if patch.source_position is None and length != len(task.tokens):
            raise InputError(
                f"The prompt {self._quote(task)} has {len(task.tokens)} tokens and its patch's "
                f"source {length}, so a position is not the same in both. Give `source_position`."
            )
        if not 0 <= patch.read_at < length:
            raise InputError(f"Position {patch.read_at} lies outside a source of {length} tokens.")

    def _check_hold(self, hold: Hold, task: Task) -> None:
        if hold.shifts.shape != (shape := (self.layers + 1, self.hidden)):
            raise InputError(f"A hold's shifts have the shape {hold.shifts.shape}, not {shape}.")
        if any(e.position == hold.position and not isinstance(e, Hold) for e in task.edits):
            raise InputError(
                f"Token {hold.position} of {self._quote(task)} is held at every layer, which would "
                "undo its other edit. Use one or the other."
            )

    def _quote(self, task: Task) -> str:
        return repr(self.encoder.decode(list(task.tokens))[-200:])
