"""Resume an interrupted run only if the server still answers as it did.

The weights behind a name can change, so a finished run's replies are not reused.
"""

import logging
import math
import os
import random
from collections.abc import Callable, Hashable, Sequence
from importlib import import_module
from pathlib import Path

from numlens.lm.served.client import Client
from numlens.lm.served.reply_log import Exchange, Series, request_key
from numlens.lm.served.series import UNFINISHED, is_finished, server_folder
from numlens.lm.settings import RESCORE, Served

logger = logging.getLogger(__name__)

# A tenth of the replies are asked again, which finds a change in any 30 of them 19 times in 20.
SAMPLED_SHARE, FEWEST_SAMPLED, MOST_SAMPLED = 0.1, 30, 200
MOST_NOISE = 0.5  # a server whose answers differ more often than this cannot be recognised
DEVIATIONS = 2  # standard deviations of disagreement allowed above the server's noise

Pair = tuple[str, str]  # two replies to one request


def series_for(served: Served, replies: Path, concurrency: int) -> str:
    """Return the name of the unfinished series if it can be resumed, and else begin a new one."""
    server = server_folder(replies, served.endpoint, served.source)
    earlier = sorted(server.glob("run-*"))
    if RESCORE in os.environ and (answered := [run for run in earlier if any(run.glob("job.*"))]):
        return answered[-1].name
    if earlier and not is_finished(earlier[-1]):
        client = Client(served.endpoint, concurrency, served.request.keys())
        if _answers_as_before(Series(earlier[-1]), client, served.run):
            return earlier[-1].name
    number = int(earlier[-1].name.split("-")[1]) + 1 if earlier else 1
    folder = server / f"run-{number:06}-{served.run}"
    folder.mkdir(parents=True)
    (folder / UNFINISHED).touch()
    return folder.name


def _answers_as_before(series: Series, client: Client, run: str) -> bool:
    saved = dict(series.exchanges())
    firsts = [exchange for exchange in saved.values() if exchange.repeat == 0]
    if not firsts:
        return True
    repeated = [
        (first.completion.text, saved[key].completion.text)
        for first in firsts
        if (key := request_key(first.body, 1)) in saved
    ]
    count = min(max(round(SAMPLED_SHARE * len(firsts)), FEWEST_SAMPLED), MOST_SAMPLED, len(firsts))
    sample, asked_again = random.Random(run).sample(firsts, count), list[Pair]()
    with series.appending() as append:
        for place, completion in client.send([exchange.body for exchange in sample]):
            before = sample[place]
            asked_again.append((before.completion.text, completion.text if completion else ""))
            if completion:
                again = Exchange(before.body, run, completion)
                append(request_key(again.body, again.repeat), again.record())
    if agree := agree_within_noise(asked_again, repeated):
        message = "Resuming an unfinished run: %d of its %d replies were asked again, and agree."
    else:
        message = (
            "Starting afresh: %d of an unfinished run's %d replies were asked again, and do not "
            "show that the server answers as it did."
        )
    logger.warning(message, count, len(firsts))
    return agree


def agree_within_noise(asked_again: Sequence[Pair], repeated: Sequence[Pair]) -> bool:
    """Say whether saved replies differ from today's no more than the server's did from each other.

    That must hold for the texts, and for the values read from them, which are all that a server
    that samples keeps the same. With no `repeated` request, there is no noise to allow for.
    """

    # Imported by name, or each parser fix would re-pin every model and rerun all its jobs.
    parse_answer = import_module("numlens.answers.reading").parse_answer

    def differing(pairs: Sequence[Pair], part: Callable[[str], Hashable]) -> float:
        return sum(part(first) != part(second) for first, second in pairs) / max(len(pairs), 1)

    def is_within_noise(part: Callable[[str], Hashable]) -> bool:
        noise = differing(repeated, part)
        variance = noise * (1 - noise) * (1 / len(asked_again) + 1 / max(len(repeated), 1))
        return differing(asked_again, part) <= noise + DEVIATIONS * math.sqrt(variance)

    def text_itself(text: str) -> Hashable:
        return text

    def value(text: str) -> Hashable:
        read = parse_answer(text)
        return "".join(filter(str.isdigit, text)) if read is None else read

    return differing(repeated, value) <= MOST_NOISE and all(
        map(is_within_noise, (text_itself, value))
    )
