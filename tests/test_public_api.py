"""The public API is declared in `langspan/__init__.pyi` and `PUBLIC_PATHS`, and is what the manual shows."""

import pkgutil
import re

import pytest

import langspan
from langspan.project import ROOT

DECLARED = {*langspan.__all__, *langspan.PUBLIC_PATHS}
SHOWN_IN = [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *(ROOT / "profiles").rglob("*.yaml")]


def manual():
    """The pages for users. Those for contributors speak of the library's insides."""
    pages = (page for page in SHOWN_IN if page.stem not in ("contributing", "architecture"))
    return "\n".join(page.read_text(encoding="utf-8") for page in pages)


@pytest.mark.parametrize("name", sorted(DECLARED))
def test_each_public_name_exists_and_is_shown(name):
    pkgutil.resolve_name(f"langspan.{name}")
    assert re.search(rf"\b{name.rpartition('.')[2]}\b", manual())


def test_the_manual_shows_no_other_name():
    shown = set(re.findall(r"(?<![/\w])(?<!from )langspan\.(\w+(?:\.\w+)*)", manual()))
    for module, names in re.findall(r"from (langspan[\w.]*) import ([\w, ]+)", manual()):
        shown |= {f"{module}.{name}".removeprefix("langspan.") for name in names.split(", ")}
    assert "score" in shown and "config.preset_path" in shown
    assert {name for name in shown if not any(f"{name}.".startswith(f"{d}.") for d in DECLARED)} == set()
