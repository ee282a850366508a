"""docs/notebook.ipynb runs on the shipped responses, and shows the guide's verdict."""

import ast
from pathlib import Path

import nbformat
import pytest

from langspan.project import RESOURCES, ROOT


@pytest.mark.filterwarnings("ignore::langspan.errors.LangspanWarning")
def test_the_notebook_runs(tmp_path, monkeypatch):
    (tmp_path / "resources").symlink_to(RESOURCES)
    (tmp_path / "docs").mkdir()
    monkeypatch.chdir(tmp_path / "docs")
    notebook = nbformat.read(ROOT / "docs" / "notebook.ipynb", as_version=4)
    nbformat.validate(notebook)
    names, shown = {}, []
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        *statements, last = map(ast.unparse, ast.parse(cell.source).body)
        exec("\n".join(statements), names)
        shown.append(eval(last, names))
    *_, result, verdict, table, figure, _ = shown
    assert f"switch-en: {verdict}" in (ROOT / "docs" / "check-responses.md").read_text(encoding="utf-8")
    assert "<table>" in result._repr_html_() and figure._repr_png_().startswith(b"\x89PNG")
    assert table.height == 1 + 5 and "switch-en" in Path("out.html").read_text(encoding="utf-8")
