"""Python API of a served model."""

from collections.abc import Sequence

from numlens.conversations import Conversation
from numlens.errors import InputError
from numlens.lm.interface import Generate
from numlens.lm.served.server import ServedModel


class ServedLanguageModel:
    """A served model from a study's `load_model`, for completions and detectors."""

    model_id = None  # a server's weights cannot be checked

    def __init__(self, engine: ServedModel) -> None:
        self.engine = engine

    def complete(
        self, prompts: Sequence[str], max_new_tokens: int = 8, *, chat: bool = True
    ) -> list[str]:
        requests = [
            Generate(
                Conversation.of_one(prompt) if chat else prompt, max_new_tokens, lambda _: False
            )
            for prompt in prompts
        ]
        texts = self.engine.generate(requests)
        if faults := [reply.fault for reply in texts if reply.fault]:
            raise InputError(f"{self.engine}: {len(faults)} request(s) got no reply ({faults[0]}).")
        return [reply.text for reply in texts]
