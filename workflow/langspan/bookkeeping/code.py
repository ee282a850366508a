"""The code behind a rule: its script, and all of the library that the script imports."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import grimp

from langspan.presentation.catalogue import EXHIBITS
from langspan.project import PACKAGE, RESOURCES, ROOT

SCRIPTS = ROOT / "workflow" / "scripts"


@cache
def script_digest(name: str) -> str:
    """A digest of all the code behind the script of this name. Its rule runs again when this changes."""
    return _digest(code_files(SCRIPTS / f"{name}.py"))


@cache
def library_digest(*patterns: str) -> str:
    return _digest({file for pattern in patterns for file in PACKAGE.glob(pattern)})


def _digest(files: set[Path]) -> str:
    contents = sorted(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(b"".join(contents)).hexdigest()[:16]


def code_files(script: Path) -> set[Path]:
    """The script, every module that it imports directly or not, and the data files that those read."""
    scripts = {script, SCRIPTS / "job.py"}
    named = {module for file in scripts for module in _script_imports(file)}
    files = scripts | set(map(_module_file, named.union(*map(import_graph().find_upstream_modules, named))))
    return files.union(*map(_data_files, files))


@cache
def import_graph() -> grimp.ImportGraph:
    """What each of the library's modules imports when it runs, inside its functions too."""
    graph = grimp.build_graph("langspan", exclude_type_checking_imports=True, cache_dir=None)
    for module in graph.modules - {"langspan"}:  # its package's __init__.py runs first
        graph.add_import(importer=module, imported=module.rpartition(".")[0])
    for spec in EXHIBITS:  # the catalogue names builders as text, and their package imports them
        graph.add_import(importer=spec.module.rpartition(".")[0], imported=spec.module)
    return graph


def _script_imports(script: Path) -> Iterator[str]:
    """The modules that a script names in `from langspan… import`. Scripts are no part of the graph."""
    for node in ast.walk(ast.parse(script.read_bytes())):
        if isinstance(node, ast.ImportFrom) and (home := node.module or "").startswith("langspan"):
            if home not in (known := import_graph().modules):
                raise FileNotFoundError(f"{script} imports {home}, which does not exist.")
            yield from {home, *(f"{home}.{alias.name}" for alias in node.names)} & known


@cache
def _module_file(module: str) -> Path:
    stem = PACKAGE.parent.joinpath(*module.split("."))
    return stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")


@cache
def _data_files(file: Path) -> list[Path]:
    """The resources that a file names. A subpackage's `__init__.py` also stands for its templates."""
    source = file.read_bytes()
    found = [path for path in RESOURCES.glob("*.*") if f'"{path.name}"'.encode() in source]
    if file.name == "__init__.py" and file.parent != PACKAGE:
        packages = {path.parent for path in file.parent.glob("*/__init__.py")}
        found += [path for path in file.parent.rglob("[!.]*.*") if packages.isdisjoint(path.parents)]
    return [path for path in found if path.suffix not in (".py", ".pyc")]
