"""A job's description. It is passed in a file, as anyone can read a command line."""

from typing import Any

import msgspec

from numlens.jobs.logs import job_file


class Code(msgspec.Struct, frozen=True):
    """Fingerprint of the code that a job imports, as it was when the run began."""

    modules: list[str]
    text: str  # a digest of their every byte, which is quick to check
    meaning: str  # and one that leaves out comments and layout


class Job(msgspec.Struct, frozen=True):
    function: str  # its dotted name
    study: str  # the folder
    input: dict[str, str | list[str]]
    output: dict[str, str]
    settings: dict[str, Any]
    reads: dict[str, str]  # the digest of each of the user's files that it opens
    code: Code
    untracked: dict[str, Any] = {}  # settings that change no result

    @property
    def input_paths(self) -> list[str]:
        groups = ([paths] if isinstance(paths, str) else paths for paths in self.input.values())
        return [path for group in groups for path in group]

    def save(self, log: str) -> None:
        job_file(log).parent.mkdir(parents=True, exist_ok=True)
        job_file(log).touch(mode=0o600)
        job_file(log).write_bytes(msgspec.json.encode(self))

    @classmethod
    def load(cls, log: str) -> "Job":
        return msgspec.json.decode(job_file(log).read_bytes(), type=cls)
