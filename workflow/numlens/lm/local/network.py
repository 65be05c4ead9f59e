"""One forward pass of any causal transformer, read and edited through hooks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from accelerate.utils import align_module_device
from torch.nn.attention import SDPBackend, sdpa_kernel

from numlens.arrays import Floats
from numlens.errors import InputError
from numlens.lm.interventions import Hold, Intervention
from numlens.lm.local.choosing import Chooser
from numlens.lm.local.shared_layers import share_below_edits
from numlens.lm.local.tasks import Origin, Place

Site = tuple[int, bool]  # a layer, and whether it is the heads that read it
PlacedEdits = Mapping[Place, Sequence[Intervention]]
# The attention output projection, whose input is the concatenated heads.
HEADS_JOIN = r"^\w*att\w*\.(attention\.)?(o_proj|out_proj|c_proj|dense)$"
WIDENED_ROWS = 8192  # of the LM head, upcast to float32 at a time


def site_of(edit: Intervention) -> Site:
    return edit.layer, edit.at_heads


class Network:
    """A Hugging Face causal model. Layer 0 is the first block's input, layer n block n's output."""

    def __init__(self, module: Any, tokenizer: Any) -> None:
        ends = module.generation_config.eos_token_id
        # The tokenizer's own may be the end of a chat's turn.
        end_tokens = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        self.module, self.chooser = module, Chooser(tokenizer, end_tokens)
        self.config = module.config.get_text_config()
        self.blocks = _find_blocks(module, self.config.num_hidden_layers)
        device = module.get_input_embeddings().weight.device
        # Offloaded weights sit on the meta device, and accelerate moves inputs to where they run.
        self.device = torch.device("cpu") if device.type == "meta" else device
        self.computed_tokens = 0
        # A GPU's libraries choose a kernel, and its allocator a block, for each new shape.
        self.pads = self.device.type == "cuda"

    def tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, device=self.device)

    def without_cudnn_attention(self) -> AbstractContextManager:
        """Disable cuDNN attention, which spends up to half a second on each new shape."""
        return sdpa_kernel(
            [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
        )

    def layout(self, positions: Any) -> dict[str, torch.Tensor]:
        """Return the inputs for one row of tokens at these positions, under `attending`."""
        # Given any mask of four dimensions, transformers builds none of its own.
        unused = torch.zeros((), dtype=self.module.dtype, device=self.device)
        mask = unused.expand(1, 1, len(positions), len(positions))
        return {"position_ids": self.tensor(positions)[None], "attention_mask": mask}

    @torch.inference_mode()
    def forward(
        self,
        tokens: Any,
        *,
        read: Sequence[Place] = (),
        predict: Sequence[Place] = (),
        edits: PlacedEdits | None = None,
        origins: Sequence[Origin] = (),
        exact: Sequence[int] | None = (),
        **inputs: Any,
    ) -> tuple[Floats, torch.Tensor]:
        """Return states (read, layers + 1, hidden) and logits (predict, vocabulary).

        `origins`, one for each token of a single row, lets edits share the layers below them. The
        logits of the `exact` tokens are computed in float32, whatever the model's dtype. None
        stands for all tokens.
        """
        states: list[torch.Tensor] = []
        reading = index(read)

        def record(hidden: torch.Tensor) -> torch.Tensor:
            if hidden.ndim != 3:
                raise InputError(f"{self.config.model_type} has no single residual stream to read.")
            states.append(hidden[reading])
            return hidden

        with ExitStack() as hooks:
            hooks.enter_context(self.editing(edits or {}))
            if origins:
                hooks.enter_context(share_below_edits(self.blocks, origins))
            for layer in range(len(self.blocks) + 1) if read else ():
                hooks.enter_context(self._hook(layer, record))
            if exact is None or exact:
                hooks.enter_context(self.float32_logits(exact))
            logits = self.logits(tokens, predict, **inputs)
        if not read:
            return np.empty((0, 0, 0), dtype=np.float32), logits
        return torch.stack([state.float().cpu() for state in states], dim=1).numpy(), logits

    def logits(self, tokens: Any, places: Sequence[Place], **inputs: Any) -> torch.Tensor:
        """Run a pass, and return (places, vocabulary) logits.

        The head costs as much as several blocks, so it sees only the tokens at these places.
        """
        tokens, wanted = self.tensor(tokens), index(places)
        head = self.module.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, states: states[0][wanted][None]):
            logits = self.module(input_ids=tokens, **{"use_cache": False} | inputs).logits[0]
        self.computed_tokens += tokens.numel()
        return logits

    def float32_logits(self, tokens: Sequence[int] | None = None) -> AbstractContextManager:
        """Recompute these tokens' logits, or all, in float32. bfloat16 rounds them to 0.125."""
        if self.module.dtype == torch.float32:
            return nullcontext()
        head = self.module.get_output_embeddings()
        return head.register_forward_hook(partial(_in_float32, tokens))

    @contextmanager
    def editing(self, edits: PlacedEdits) -> Iterator[None]:
        """Apply the edits to the next forward pass only, which in generation is the prompt's."""
        pending: dict[Site, list[tuple[Place, Intervention]]] = {}
        held: dict[Place, Floats] = {}
        for place, at_place in edits.items():
            for edit in sorted(at_place, key=lambda edit: edit.order):
                if isinstance(edit, Hold) and edit.unedited is not None:
                    held[place] = edit.shifts + held.get(place, edit.unedited)
                else:
                    pending.setdefault(site_of(edit), []).append((place, edit))

        def apply(site: Site, hidden: torch.Tensor) -> torch.Tensor:
            if site not in pending:
                return hidden
            hidden = hidden.clone()
            for place, edit in pending.pop(site):
                hidden[place] = edit.apply(hidden[place].float())
            return hidden

        with ExitStack() as hooks:
            if held:
                hooks.enter_context(self._holding(held))
            for site in list(pending):
                hooks.enter_context(self.hook(site, partial(apply, site)))
            yield

    @contextmanager
    def _holding(self, held: Mapping[Place, Floats]) -> Iterator[None]:
        """Set these places' states, each (layers + 1, hidden), in the next forward pass."""
        places, pending = index(list(held)), dict(enumerate(np.stack(list(held.values()), axis=1)))

        def hold(layer: int, hidden: torch.Tensor) -> torch.Tensor:
            if layer in pending:
                hidden = hidden.clone()
                hidden[places] = hidden.new_tensor(pending.pop(layer))
            return hidden

        with ExitStack() as hooks:
            for layer in list(pending):
                hooks.enter_context(self._hook(layer, partial(hold, layer)))
            yield

    def hook(self, site: Site, change: Any) -> Any:
        """Hook `change` onto a layer's states, or the next block's attention head outputs."""
        layer, at_heads = site
        if not at_heads:
            return self._hook(layer, change)
        named = self.blocks[layer].named_modules()
        projection = next((part for name, part in named if re.search(HEADS_JOIN, name)), None)
        if projection is None:
            raise InputError(
                f"numlens cannot find the attention heads of {self.config.model_type}."
            )
        return projection.register_forward_pre_hook(lambda _, args: (change(args[0]), *args[1:]))

    def _hook(self, layer: int, change: Any) -> Any:
        def before(_: Any, args: tuple, kwargs: dict) -> tuple[tuple, dict]:
            if args:
                return (change(args[0]), *args[1:]), kwargs
            return args, kwargs | {"hidden_states": change(kwargs["hidden_states"])}

        def after(_: Any, __: Any, output: Any) -> Any:
            if isinstance(output, torch.Tensor):
                return change(output)
            return (change(output[0]), *output[1:])

        if layer == 0:
            return self.blocks[0].register_forward_pre_hook(before, with_kwargs=True)
        return self.blocks[layer - 1].register_forward_hook(after)


def index(places: Sequence[Place]) -> tuple[torch.Tensor, ...]:
    """Return an index of these places into a tensor of shape (rows, tokens, ...)."""
    return tuple(torch.tensor(places, dtype=torch.long).reshape(-1, 2).T)


def _in_float32(
    tokens: Sequence[int] | None, head: Any, inputs: tuple, logits: torch.Tensor
) -> torch.Tensor:
    """Recompute logits in float32, as a hook on the LM head so that soft-capping follows."""
    logits = logits.float()
    wanted = torch.arange(logits.shape[-1]) if tokens is None else torch.tensor(tokens)
    with align_module_device(head):  # it may have been offloaded
        states = inputs[0].to(head.weight.device).float()
        for block in wanted.split(WIDENED_ROWS):
            bias = None if head.bias is None else head.bias[block].float()
            products = torch.nn.functional.linear(states, head.weight[block].float(), bias)
            logits[..., block] = products.to(logits.device)
    return logits


def _find_blocks(module: Any, count: int) -> torch.nn.ModuleList:
    """Return the largest list of `count` modules, whatever the architecture calls it."""
    lists = [m for m in module.modules() if isinstance(m, torch.nn.ModuleList) and len(m) == count]
    if not lists:
        raise InputError(f"{type(module).__name__} has no list of {count} blocks to read.")
    return max(lists, key=lambda blocks: sum(p.numel() for p in blocks.parameters()))
