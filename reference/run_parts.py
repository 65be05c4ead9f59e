"""Run parts of the reference study, keep their tables and figures, and rewrite its page.

All parts share one reply cache, so a stopped run goes on from where it was.
"""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd
import yaml

import page
import tasks

HERE = Path(__file__).resolve().parent
BASE, RESULTS = HERE.parent / "config/reference.yaml", Path("results")
CODE = ("Snakefile", "workflow", "config/config.yaml", "data", "envs", "reference/tasks.py")
SETTINGS = ("config/reference.yaml", "reference/parts.yaml")  # which each part records for itself
SOURCES = ("corpus", "wikidata", "sample")


class Part(msgspec.Struct, forbid_unknown_fields=True):
    config: dict[str, Any]
    tables: list[str]
    figures: list[str] = []


def read_parts() -> dict[str, Part]:
    return msgspec.yaml.decode((HERE / "parts.yaml").read_bytes(), type=dict[str, Part])


def current_commit() -> str:
    """Return the last commit that changed the code, and stop if the code differs from it.

    Keeping one part's tables is a commit too, after which the next part still names the same one.
    """

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=HERE.parent, text=True).strip()

    if changed := git("status", "--short", "-uno", "--", *CODE, *SETTINGS):
        sys.exit(f"The page names the commit behind each table. Commit these first:\n{changed}")
    return git("log", "-1", "--format=%h", "--", *CODE)


def run_part(name: str, part: Part, overlays: list[str], cores: str) -> None:
    commit, own = current_commit(), RESULTS / f"reference-{name}.yaml"
    own.write_text(yaml.safe_dump(part.config), encoding="utf-8")
    study = RESULTS / part.config.get("study", yaml.safe_load(BASE.read_bytes())["study"])
    files = {
        "tables": [study / f"tables/{table}.csv" for table in part.tables],
        "figures": [study / f"figures/{figure}.png" for figure in part.figures],
    }
    targets = [study / "config.yaml", *files["tables"], *files["figures"]]
    command = ["numlens", "run", "--cores", cores, *map(str, targets)]
    if status := subprocess.call([*command, "--configfile", str(BASE), *overlays, str(own)]):
        sys.exit(status)
    for kind, paths in files.items():
        shutil.rmtree(folder := HERE / kind / name, ignore_errors=True)
        for path in paths:
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder)
    made = {"commit": commit} | recorded_settings(study / "config.yaml")
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in made.items())
    (HERE / "tables" / name / "made.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def recorded_settings(path: Path) -> dict[str, Any]:
    """Return the settings of a study that decide its counts, by their dotted names."""
    config = yaml.safe_load(path.read_bytes())
    in_use = ["models", *config["experiments"], "answers"]
    if config["distraction"]["prompts"]:  # an audit of a table, which has no entities or probes
        sections = {key: config[key] for key in [*in_use, "distraction"]}
    else:
        test = config["data"]["test"]
        data = {"test": test if test in SOURCES else Path(test).name}
        sections = {key: config[key] for key in [*in_use, "probes"] if key in config}
        sections["data"] = data | {"sizes": config["data"]["sizes"]}
    (settings,) = pd.json_normalize(sections).to_dict("records")
    return dict(sorted(settings.items()))


def main() -> None:
    parts = read_parts()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}")
    parser.add_argument("--overlay", nargs="*", default=[], help="configs that name local data")
    parser.add_argument("--cores", default="2")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    tasks.write_tasks(RESULTS / "tasks.csv")
    for name in options.parts or parts:
        run_part(name, parts[name], options.overlay, options.cores)
    page.write()


if __name__ == "__main__":
    main()
