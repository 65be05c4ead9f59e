"""Time numlens beside the usual way to do the same work, and print a Markdown table.

Each pair runs in this one process, and its results must agree. Run it on an idle machine.
"""

import argparse
from collections.abc import Callable, Iterator

import language
import probes
from timing import Result

CASES: dict[str, Callable[[], Iterator[Result]]] = {
    "pls": probes.pls,
    "grid": probes.grid,
    "capture": language.capture,
    "fewshot": language.fewshot,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    chosen = parser.parse_args().cases or list(CASES)
    if unknown := set(chosen) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    print("| Work | Against | numlens | Theirs | Ratio | Target |\n|---|---|--:|--:|--:|--:|")
    for name in chosen:
        for result in CASES[name]():
            print(result.row(), flush=True)


if __name__ == "__main__":
    main()
