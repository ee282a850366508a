"""What import-linter, in `make lint`, cannot see: a folder's `__init__.py`, and files outside packages."""

import graphlib
import re

import grimp

from langspan.project import PACKAGE, ROOT

GRAPH = grimp.build_graph("langspan", cache_dir=None)


def importing(pattern, files):
    return [file for file in files if re.search(rf"(?m)^ *(from|import) ({pattern})\b", file.read_text())]


def test_no_circle_leads_through_a_package():
    imports = {module: GRAPH.find_modules_directly_imported_by(module) for module in GRAPH.modules}
    assert set(graphlib.TopologicalSorter(imports).static_order()) == GRAPH.modules


def test_what_runs_in_another_environment_imports_nothing_of_the_library():
    """The logger plugin is outside the graph too, but runs in the Snakefile's process."""
    inside = {PACKAGE.joinpath(*module.split(".")[1:]) for module in GRAPH.modules}
    outside = [file for file in PACKAGE.rglob("*.py") if not {file.with_suffix(""), file.parent} & inside]
    (plugin,) = (file for file in outside if file.parent.name == "snakemake_logger_plugin_langspan")
    assert len(outside) > 1 and importing("langspan", outside) == [plugin]
    assert importing(r"langspan(?!\.terminal )", outside) == []


def test_no_script_imports_a_model_library():
    scripts = list((ROOT / "workflow" / "scripts").glob("*.py"))
    assert scripts and importing("torch|transformers|peft", scripts) == []
