"""`numlens doctor`: check all that a long run will need."""

import argparse
import subprocess
from pathlib import Path

from numlens.cli.workflow import environment, snakemake_command


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="numlens doctor")
    parser.add_argument("--configfile", "--configfiles", nargs="+", type=Path, default=[])
    parser.add_argument("--profile", help="also check the cluster, and send it one tiny GPU job")
    options = parser.parse_args(arguments)
    from numlens.study.doctor import checks

    def submit(target: str) -> subprocess.CompletedProcess[str]:
        print("      Sending a GPU job, which may wait in the queue.", flush=True)
        words = [target, "--force", "--profile", options.profile, "--retries", "0"]
        command = snakemake_command(words, options.configfile)
        return subprocess.run(command, env=environment(), capture_output=True, text=True)

    healthy = True
    for subject, faults, note in checks(options.configfile, submit if options.profile else None):
        lines = [f"FAULT {subject}: {fault.removeprefix(f'{subject}: ')}" for fault in faults]
        passed = f"ok    {subject}: {note}" if note else f"ok    {subject}"
        print("\n".join(lines) or passed, flush=True)
        healthy &= not faults
    return 0 if healthy else 1
