"""Fingerprint all the code that a job imports, so that no edit leaves a result stale."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from numlens.jobs.description import Code
from numlens.paths import PACKAGE
from numlens.store.digests import digest, file_digest

# A spec's declaration reaches a job through its rule alone, and its captions must rerun no model.
DECLARATION = "EXPERIMENT"
DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


@dataclass(frozen=True)
class _Module:
    digest: str
    text: str  # a digest of its every byte
    imports: list[str]


def code_digest(modules: Iterable[str], *, without: str = "") -> str:
    """Digest these modules and all that they import from numlens, comments and layout aside.

    `without` leaves out the modules of one package.
    """
    names = (
        name for name in sorted(reached(modules)) if not (without and name.startswith(without))
    )
    return digest(_read(name).digest for name in names)


def code_of(modules: list[str]) -> Code:
    names = sorted(reached(modules))
    text, meaning = zip(*((_read(name).text, _read(name).digest) for name in names), strict=True)
    return Code(names, digest(text), digest(meaning))


def is_unchanged(code: Code) -> bool:
    """Say whether the code is unchanged but for comments and layout. Parses only if edited."""
    names = list(filter(_path, code.modules))
    if digest(file_digest(path) for path in map(_path, names) if path) == code.text:
        return True
    return digest(_read(name).digest for name in names) == code.meaning


def reached(modules: Iterable[str]) -> set[str]:
    """Return the modules of numlens that these import transitively, and their packages."""
    pending, seen = list(modules), set[str]()
    while pending:
        if (name := pending.pop()) not in seen and _path(name):
            seen.add(name)
            pending += _read(name).imports
    packages = {name.rsplit(".", up)[0] for name in seen for up in range(1, name.count("."))}
    return seen | set(filter(_path, packages))


@cache
def _path(module: str) -> Path | None:
    top, *parts = module.split(".")
    base = PACKAGE.joinpath(*parts)
    files = base / "__init__.py", base.with_suffix(".py")
    return next(filter(Path.is_file, files), None) if top == "numlens" else None


@cache
def _read(module: str) -> _Module:
    path = _path(module)
    assert path is not None
    tree = ast.parse(path.read_bytes())
    if path.name == "spec.py":
        tree.body = [node for node in tree.body if not _is_declaration(node)]
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    beside = {file.name: file for file in path.parent.iterdir() if file.suffix != ".py"}
    # Unlike `ast.dump`, this outline is the same under every version of Python.
    outline: list[object] = []
    imports, nodes = list[str](), list[Any]([tree])
    for node in nodes:
        kind = type(node)
        if kind in DOCUMENTED and ast.get_docstring(node, clean=False):
            del node.body[0]
        elif kind in (ast.Import, ast.ImportFrom):
            imports += _imported(node, package)
        outline.append(kind.__name__)
        for name in node._fields:
            value = getattr(node, name)
            for part in value if type(value) is list else () if value is None else (value,):
                if not isinstance(part, ast.AST):
                    outline += _data_digests(beside[part]) if part in beside else ()
                    outline.append((name, part))
                elif name != "ctx":
                    outline.append(name)
                    nodes.append(part)
    return _Module(digest([repr(outline)]), file_digest(path), imports)


def _is_declaration(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == DECLARATION


def _imported(node: ast.Import | ast.ImportFrom, package: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
        return
    home = resolve_name("." * node.level + (node.module or ""), package)
    for alias in node.names:
        if alias.name != "__version__":  # a new release is no reason to crawl again
            yield f"{home}.{alias.name}" if _path(f"{home}.{alias.name}") else home


def _data_digests(path: Path) -> list[str]:
    """Digest a data file, or a folder of them, that a module names and lies beside."""
    files = sorted(path.glob("*.*")) if path.is_dir() else [path]
    return [file_digest(file) for file in files if file.suffix != ".py"]
