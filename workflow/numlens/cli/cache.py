"""`numlens cache`: the size of the models' saved replies."""

import argparse

from numlens.store import replies


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="numlens cache")
    parser.add_argument("--clear", action="store_true", help="delete it; studies keep their files")
    clear, size = parser.parse_args(arguments).clear, f"{replies.size(replies.CACHE) / 1e6:,.1f} MB"
    if clear:
        replies.trim(replies.CACHE, -1)
    print(
        f"Freed {size}."
        if clear
        else f"{replies.CACHE} takes {size} beside the studies' own files."
    )
    return 0
