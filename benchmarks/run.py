"""Time numlens beside the usual way to do the same work, and print a Markdown table.

Each pair runs in this one process, and its results must agree. Run it on an idle machine.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial

import audits
import capture
import commands
import generation
import gpu
import growth
import holds
import interfaces
import long_prompts
import plans
import probes
import reruns
import studies
from timing import HEADER, Row

CASES: dict[str, Callable[[], Iterator[Row]]] = {
    "capture": partial(capture.capture, "135M"),
    "capture-1.7b": partial(capture.capture, "1.7B"),
    "capture-3b": capture.at_the_limit,
    "fewshot": generation.fewshot,
    "steering": generation.steering,
    "audit": audits.measuring,
    "servers": audits.serving,
    "replies": audits.free_replies,
    "holds": holds.holds,
    "locating": audits.locating,
    "arms": long_prompts.arm_tokens,
    "lengths": long_prompts.growth,
    "gpu": gpu.gpu,
    "pls": probes.pls,
    "grid": probes.grid,
    "demo": reruns.demo,
    "first-audit": commands.first_audit,
    "gate": commands.gate,
    "repair": commands.repair,
    "interfaces": interfaces.interfaces,
    "plans": plans.plans,
    "changes": reruns.changes,
    "upsets": reruns.upsets,
    "memory": reruns.memory,
    "large": studies.large,
    "table": studies.wide_table,
    "growth": growth.entities,
    "growth-attributes": growth.attributes,
    "growth-prompts": growth.prompts,
    "startup": studies.startup,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    chosen = parser.parse_args().cases or list(CASES)
    if unknown := set(chosen) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    print(HEADER)
    for name in chosen:
        for row in CASES[name]():
            print(row, flush=True)


if __name__ == "__main__":
    main()
