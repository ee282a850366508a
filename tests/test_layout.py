"""Imports go one way, and only `models/` loads a model library."""

import ast
import graphlib
import re
from pathlib import Path

from langspan.bookkeeping.code import import_graph
from langspan.project import PACKAGE, ROOT

# Each may import only itself and those before it.
LAYERS = [
    *("errors", "project", "terminal", "storage", "edit", "data", "geometry", "scoring", "corpora"),
    *("statistics", "readers", "integrations", "study", "config", "models", "presentation", "stages"),
    *("bookkeeping", "cluster", "cli", "__main__"),
]
MODULES = [file for file in PACKAGE.rglob("*.py") if file != PACKAGE / "__init__.py"]


def imports():
    graph = import_graph()
    return {
        module: graph.find_modules_directly_imported_by(module) for module in graph.modules - {"langspan"}
    }


def layer(module):
    path = Path(*module.split(".")[1:])
    return max(place for place, name in enumerate(LAYERS) if path.is_relative_to(name))


def test_no_module_imports_a_later_layer():
    against = [
        (module, other)
        for module, others in imports().items()
        for other in others
        if other == "langspan" or layer(other) > layer(module)
    ]
    assert against == []


def test_no_modules_import_each_other_in_a_cycle():
    assert set(graphlib.TopologicalSorter(imports()).static_order()) == set(imports())


def test_what_runs_in_another_process_is_outside_the_graph_and_imports_nothing_of_the_library():
    inside = {PACKAGE.joinpath(*module.split(".")[1:]) for module in imports()}
    outside = [file for file in MODULES if inside.isdisjoint({file.with_suffix(""), file.parent})]
    assert {file.parent.name for file in outside} == {"inside", "snakemake_logger_plugin_langspan"}
    assert not [file for file in outside if re.search(r"(?m)^ *(from|import) langspan\b", file.read_text())]


def test_only_models_import_a_model_library():
    importers = set()
    for file in [*MODULES, *(ROOT / "workflow" / "scripts").glob("*.py")]:
        for node in ast.walk(ast.parse(file.read_bytes())):
            names = [node.module] if isinstance(node, ast.ImportFrom) else []
            names += [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if {name.partition(".")[0] for name in names} & {"torch", "transformers", "peft"}:
                importers.add(file.relative_to(ROOT).parts[:3])
    assert importers == {("workflow", "langspan", "models")}
