"""A paper that takes in a study's tables."""

import os
import re
import shutil
import subprocess

import pytest


def complaints(folder, body, *, options="", packages="booktabs"):
    """Compile an article, and return what pdflatex says of errors and of what does not fit."""
    if not shutil.which("pdflatex") and not os.environ.get("CI"):
        pytest.skip("needs pdflatex")
    source = rf"\documentclass[{options}]{{article}}\usepackage{{{packages}}}\begin{{document}}"
    (folder / "paper.tex").write_text(f"{source}\nText.\n{body}\n\\end{{document}}\n")
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "-no-shell-escape", "paper"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    log = (folder / "paper.log").read_text(errors="replace")
    faults = re.findall(r"^(?:!|Overfull|Missing character|.*too large|.*multiply).*", log, re.M)
    return faults or ([done.stdout] if done.returncode else [])
