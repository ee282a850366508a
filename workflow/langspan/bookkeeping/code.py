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
_RESOURCES = list(RESOURCES.glob("*.*"))


@cache
def script_digest(name: str) -> str:
    """A digest of all the code behind the script of this name. Its rule runs again when this changes."""
    contents = (file.read_bytes() for file in code_files(SCRIPTS / f"{name}.py"))
    return hashlib.sha256(b"".join(sorted(contents))).hexdigest()[:16]


def code_files(script: Path) -> set[Path]:
    """The script, every module that it imports directly or not, and the data files that those read."""
    scripts = {script, SCRIPTS / "job.py"}
    named = {module for file in scripts for module in _script_imports(file)}
    modules = named.union(*map(import_graph().find_upstream_modules, named))
    return scripts.union(*map(_files_of, modules))


def _script_imports(script: Path) -> Iterator[str]:
    """The modules that a script names in `from langspan… import`. Scripts are no part of the graph."""
    for node in ast.walk(ast.parse(script.read_bytes())):
        if isinstance(node, ast.ImportFrom) and (home := node.module or "").startswith("langspan"):
            if home not in (known := import_graph().modules):
                raise FileNotFoundError(f"{script} imports {home}, which does not exist.")
            yield from {home, *(f"{home}.{alias.name}" for alias in node.names)} & known


@cache
def import_graph() -> grimp.ImportGraph:
    """What each of the library's modules imports when it runs, inside its functions too."""
    graph = grimp.build_graph("langspan", exclude_type_checking_imports=True, cache_dir=None)
    for module in graph.modules - {"langspan"}:  # its package's __init__.py runs first
        graph.add_import(importer=module, imported=module.rpartition(".")[0])
    for spec in EXHIBITS:  # the catalogue names builders as text, and their package imports them
        graph.add_import(importer=spec.module.rpartition(".")[0], imported=spec.module)
    return graph


@cache
def _files_of(module: str) -> list[Path]:
    """A module's file and the resources that it names. A subpackage also stands for its templates."""
    stem = PACKAGE.parent.joinpath(*module.split("."))
    is_package = (stem / "__init__.py").is_file()  # `git pull` leaves a former package's folder of caches
    file = stem / "__init__.py" if is_package else stem.with_suffix(".py")
    source = file.read_text(encoding="utf-8")
    data = [path for path in _RESOURCES if f'"{path.name}"' in source]
    if is_package and stem != PACKAGE:
        packages = {path.parent for path in stem.glob("*/__init__.py")}
        others = (path for path in stem.rglob("[!.]*.*") if path.suffix not in (".py", ".pyc"))
        data += [path for path in others if packages.isdisjoint(path.parents)]
    return [file, *data]
