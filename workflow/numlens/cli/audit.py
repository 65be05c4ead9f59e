"""`numlens audit`: how far irrelevant numbers drag a model's answers to a table of prompts."""

import argparse
import json
import os
import re
import sys
import tempfile
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from numlens.cli.workflow import require_writable, run_snakemake
from numlens.config import CALL
from numlens.errors import InputError
from numlens.limits import TABLE_SUFFIXES
from numlens.lm.settings import IMPORT_FROM, RESCORE

# Snakemake options that run no job, by their argparse names.
RUNNING_NOTHING = (
    "dryrun",
    "unlock",
    "summary",
    "detailed_summary",
    "dag",
    "rulegraph",
    "filegraph",
    "lint",
    "list_rules",
    "list_target_rules",
    "list_changes",
)


def main(arguments: list[str]) -> int:
    parser = _parser()
    parsed, others = parser.parse_known_args(arguments)
    if parsed.call and (parsed.model == "sample" or parsed.model.lower().endswith(TABLE_SUFFIXES)):
        parsed, others = parser.parse_known_args([parsed.call, *arguments])  # MODEL was left out
    options = vars(parsed)
    junit, only_plan, rescore = (options.pop(key) for key in ("junit", "plan", "rescore"))
    _take_call(options, parser)
    is_gated = options["max_pull"] is not None or options["max_lost"] is not None
    if not is_gated and (junit or options["min_accuracy"] is not None):
        parser.error("--junit and --min-accuracy belong to the gate, and so need --max-pull")
    os.environ.update({RESCORE: "1"} if rescore else {})
    from snakemake.cli import get_argument_parser, parse_config  # which is slow to import

    snakemake_args = get_argument_parser().parse_known_args(others)[0]
    runs_nothing = only_plan or any(getattr(snakemake_args, name) for name in RUNNING_NOTHING)
    if junit and not runs_nothing:  # an earlier run's verdict must not outlive a run that fails
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.unlink(missing_ok=True)
    options["columns"], options["system"] = dict(options["columns"]), _system(options["system"])
    files = _enter_directory(options)
    require_writable()
    from numlens.study import audits, catalog, served_runs
    from numlens.study.config import study_from

    if runs_nothing:
        with tempfile.TemporaryDirectory() as scratch:
            files.insert(0, audits.write_config(audits.AuditOptions(**options), Path(scratch)))
            return _plan(files, others) if only_plan else run_snakemake(others, files)
    files.insert(0, audits.write_config(audits.AuditOptions(**options)))
    study = study_from(files, parse_config(snakemake_args.config))
    if moved := audits.claim_folder(study, rescore=rescore):
        print(
            f"The earlier audit, of another model or other prompts, is now in {moved}.", flush=True
        )
    if is_gated and served_runs.only_redraws(study, snakemake_args.targets):
        parser.error("--max-pull needs the server's answers of today, so name no figure with it")
    tables = catalog.tables(study)
    if "gate" in tables and snakemake_args.targets:
        place = others.index(snakemake_args.targets[0])
        others.insert(place, f"{study.results}/tables/gate.csv")
    earlier = served_runs.reply_shards(study)
    if not (status := run_snakemake(others, files)):
        from numlens.cli.gate import conclude

        status = conclude(Path(study.results), tables, junit)
    if spent := served_runs.on_the_usage(served_runs.reply_shards(study) - earlier):
        print(f"\n{spent}")
    return status


def _take_call(options: dict[str, Any], parser: argparse.ArgumentParser) -> None:
    """Turn `--call` into an endpoint. MODEL is then only a name, and may be left out."""
    if call := options.pop("call"):
        if options["endpoint"] or options["chat"] is False:
            parser.error("--call gives a function turns, so it takes no --endpoint or --no-chat")
        package = re.split("[.:]", call)[0]
        if not (PathFinder.find_spec(package, [str(Path.cwd())]) or find_spec(package)):
            raise InputError(f"`--call`: No module named '{package}', here or on Python's path.")
        options |= {"endpoint": CALL + call, "chat": True}
    if not options["prompts"]:
        parser.error("the following arguments are required: PROMPTS")


def _plan(configs: list[Path], options: list[str]) -> int:
    from numlens.study import plan_table, planning

    jobs = planning.plan(configs)
    print(plan_table.as_json(jobs) if "--json" in options else plan_table.as_text(jobs))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="numlens audit", allow_abbrev=False, epilog="Any other option goes to Snakemake."
    )
    parser.add_argument(
        "model", metavar="MODEL", help="a hub name, a folder, a catalog entry or a served model"
    )
    parser.add_argument(
        "prompts", metavar="PROMPTS", help="a table, or `sample` for the bundled one"
    ).required = False

    add = parser.add_argument_group("the model").add_argument
    add("--endpoint", metavar="URL", help="MODEL is served there, by the OpenAI protocol")
    add(
        "--call",
        type=_function,
        metavar="MODULE:FUNCTION",
        help="MODEL is this function of a list of turns",
    )
    add(
        "--request",
        type=_json_object,
        metavar="JSON",
        help="laid over each body; a null removes a key",
    )
    add("--concurrency", type=int, metavar="N", help="requests to the server at once")
    add("--revision", help="of a hub model; for a served one, a name under which to reuse replies")
    add("--gpus", type=int, metavar="N", help="by default, 1 if this machine has any")

    add = parser.add_argument_group("the prompts").add_argument
    add(
        "--system",
        metavar="TEXT",
        help="the system message of prompts that have none; @FILE reads it",
    )
    add(
        "--column",
        dest="columns",
        action="append",
        type=_column,
        default=[],
        metavar="ROLE=HEADER",
        help="name a column",
    )
    add(
        "--chat",
        action=argparse.BooleanOptionalAction,
        help="use the chat template for every prompt, or for none",
    )
    add("--reasoning", type=int, default=0, metavar="TOKENS", help="let it think first")
    add("--questions", type=int, metavar="N", help="use at most this many prompts")
    add(
        "--kinds",
        type=lambda text: text.split(","),
        metavar="A,B",
        help="only these kinds of distractor",
    )

    add = parser.add_argument_group("the replies").add_argument
    add("--extract", metavar="HOW", help="read them by json:PATH, regex:PATTERN or MODULE:FUNCTION")
    add(
        "--reader",
        metavar="MODEL",
        help="points at answers that no rule can tell: by default the audited model; or none",
    )
    add("--rescore", action="store_true", help="read and judge the saved replies again")

    add = parser.add_argument_group("the work").add_argument
    add("--name", default="audit", help="write to results/NAME/")
    add("--detect", action="store_true", help="also fit the detector, and the curves of dose")
    add("--locate", action="store_true", help="also find the layers and heads")
    add("--repair", action="store_true", help="also train and test a repair")
    add("--plan", action="store_true", help="print the cost, and run nothing")
    add("--configfile", "--configfiles", nargs="+", type=Path, default=[], help="further settings")
    add("--directory", "-d", type=Path, help="put results/ in this folder")

    add = parser.add_argument_group("the gate").add_argument
    add("--baseline", metavar="NAME", help="add the paired difference from that earlier audit")
    add(
        "--max-pull",
        type=_limit,
        metavar="X",
        help="exit 0 if each kind's pull and lost answers are clearly under X, 3 if over, else 4",
    )
    add("--max-lost", type=_limit, metavar="X", help="another limit for the right answers lost")
    add("--min-accuracy", type=_limit, metavar="X", help="of the clean answers, to pass; 0.5")
    add(
        "--junit",
        type=lambda path: Path(path).absolute(),
        metavar="FILE",
        help="the same as JUnit XML",
    )
    return parser


def _column(text: str) -> tuple[str, str]:
    role, equals, header = text.partition("=")
    if not (role and equals and header):
        raise argparse.ArgumentTypeError(f"{text!r} is not ROLE=HEADER, as in prompt=Ticket")
    return role, header


def _function(text: str) -> str:
    if not re.fullmatch(r"\w+(\.\w+)*:\w+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not MODULE:FUNCTION, as in app:answer")
    return text


def _json_object(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(value := json.loads(text), dict):
            return value
    raise argparse.ArgumentTypeError('it must be a JSON object, such as {"seed": 1}')


def _limit(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("a limit lies from 0 (immune) to 1 (a copier)")
    return float(text)


def _system(text: str | None) -> str | None:
    if not (text and text.startswith("@")):
        return text or None
    try:
        return Path(text[1:]).expanduser().read_text(encoding="utf-8-sig").strip() or None
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"`--system`: {text[1:]} cannot be read as UTF-8 text: {error}") from None


def _enter_directory(options: dict[str, Any]) -> list[Path]:
    """Move to any `--directory`, making path arguments absolute. Return the config files."""
    files, directory = options.pop("configfile"), options.pop("directory")
    if not directory:
        return files
    files = [path.absolute() for path in files]
    sys.path.insert(0, str(Path.cwd()))  # for `--extract`
    os.environ[IMPORT_FROM] = str(Path.cwd())
    if folders := os.environ.get("PYTHONPATH"):
        absolute = (str(Path(folder).absolute()) for folder in folders.split(os.pathsep))
        os.environ["PYTHONPATH"] = os.pathsep.join(absolute)
    for key in ("prompts", "reader", *(() if options["endpoint"] else ("model",))):
        if options[key] and Path(options[key]).exists():
            options[key] = str(Path(options[key]).absolute())
    directory.mkdir(parents=True, exist_ok=True)
    os.chdir(directory)
    return files
