"""Print the example sentences of WordNet 3.0 that end ordinary.txt. See README.md beside this."""

import argparse
import hashlib
import re
from pathlib import Path

COUNT, FEWEST_WORDS = 300, 11


def sentences(folder: Path) -> list[str]:
    """Return the longer examples that begin like a sentence, in the order of their checksums."""
    glosses = "\n".join(path.read_text(encoding="utf-8") for path in folder.glob("data.*"))
    examples = set(re.findall(r'; "([A-Z][\w ,\']+)"(?=;| *$)', glosses, re.M))
    long = [f"{text.strip()}." for text in examples if len(text.split()) >= FEWEST_WORDS]
    return sorted(long, key=lambda text: hashlib.sha256(text.encode()).digest())[:COUNT]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wordnet", type=Path, help="the folder of its data files")
    print(*sentences(parser.parse_args().wordnet), sep="\n")
