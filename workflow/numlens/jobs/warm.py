"""Warm start: fork a run's local jobs from a server with their libraries imported.

Importing pandas, seaborn or torch takes longer than most jobs do. Each job still gets a process
of its own, forked for it, which ends when its command or the run does. One that has loaded a
model stays for the next model's job.
"""

import atexit
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import Any

from numlens.jobs.logs import QUIET, job_file
from numlens.paths import PACKAGE

SWITCH = "NUMLENS_WARM_START"  # 0 turns this off
ADDRESS = "NUMLENS_WARM_SOCKET"


def start() -> None:
    """Start the fork server, and export its socket's address to this run's jobs."""
    if os.environ.get(SWITCH) == "0" or sys.platform != "linux":  # elsewhere, forks are unsafe
        return
    folder = tempfile.mkdtemp(prefix="numlens-")  # which no other user can enter
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/jobs")
        listener.listen(256)
        # The server watches this pipe, which closes however the run ends.
        watched, _held = os.pipe()
        code = f"import sys; sys.path.insert(0, {str(PACKAGE.parent)!r}); "
        code += f"from numlens.jobs.forks import serve; serve({listener.fileno()})"
        command = [sys.executable, "-P", "-c", code]
        subprocess.Popen(command, stdin=watched, pass_fds=[listener.fileno()])
        os.environ[ADDRESS] = f"{folder}/jobs"


def delegate(log: str) -> int | None:
    """Run the job on the fork server. Return its exit status, or None if it must run here."""
    job = json.loads(job_file(log).read_bytes())
    if job["untracked"].get("placement", {}).get("gpus"):  # CUDA does not survive a fork
        return None
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(os.environ[ADDRESS])
        except (KeyError, OSError):
            return None
        send(connection, [sys.stdout.fileno(), sys.stderr.fileno()], [log, dict(os.environ)])
        if status := connection.recv(1):
            return status[0]
    if QUIET not in os.environ:
        print(
            f"numlens: {job['function']} was killed, perhaps for lack of memory.", file=sys.stderr
        )
    return 1


def send(line: socket.socket, descriptors: list[int], job: Any) -> None:
    socket.send_fds(line, [b"."], descriptors)
    line.sendall(json.dumps(job).encode() + b"\n")
