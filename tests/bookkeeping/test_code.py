import re
import sys
from importlib.metadata import packages_distributions

import pytest

from langspan.bookkeeping.code import SCRIPTS, code_files, script_digest
from langspan.project import PACKAGE, ROOT
from langspan.storage.provenance import KEPT_STAGES
from langspan.storage.stamps import LIBRARIES, SCORING_LIBRARIES


def behind(rule):
    return {"/".join(file.parts[-2:]) for file in code_files(SCRIPTS / f"{rule}.py")}


def test_a_rules_code_is_what_its_script_imports_directly_or_not():
    assert {"geometry/capture.py", "geometry/moments.py", "scripts/job.py"} <= behind("subspaces")
    assert "geometry/capture.py" in behind("capture")
    assert "tables/paper.py" in behind("table") and "figures/grid.py" in behind("figure")
    assert "resources/languages.yaml" in behind("scores")
    assert any(name.endswith(".js") for name in behind("report"))
    assert not any(name.startswith(("scoring", "statistics", "figures")) for name in behind("subspaces"))


def test_every_rule_watches_the_code_of_its_script_unless_its_results_are_kept():
    text = "".join(file.read_text() for file in (ROOT / "workflow" / "rules").glob("*.smk"))
    rules = re.findall(r'rule (\w+):((?:(?!\brule \w+:).)*?)"\.\./scripts/(\w+)\.py"', text, re.DOTALL)
    assert {script for *_, script in rules} == {file.stem for file in SCRIPTS.glob("*.py")} - {"job"}
    unwatched = {rule for rule, body, script in rules if f'code=code_of("{script}")' not in body}
    assert unwatched == {*KEPT_STAGES, "download", "corpus", "examples", "fetch_model"}
    assert {rule for rule, body, _ in rules if f'recheck=recheck("{rule}")' not in body} == {"download"}
    assert {rule for rule, body, _ in rules if "store=FOLDERS[" in body} == set(KEPT_STAGES)


def test_every_library_that_scoring_imports_has_its_version_in_the_scores():
    sources = "".join(file.read_text(encoding="utf-8") for file in (PACKAGE / "scoring").rglob("*.py"))
    imported = set(
        re.findall(r"(?m)^ *(?:import (?=[\w.]+(?: as \w+)?$)|from (?=[\w.]+ import))(\w+)", sources)
    )
    homes, others = packages_distributions(), imported - sys.stdlib_module_names - {"langspan", "joblib"}
    names = {homes[module][0].lower().replace("_", "-") for module in others}
    assert "pycld2" in names and names <= {*SCORING_LIBRARIES, *LIBRARIES}


def test_a_missing_script_or_module_is_an_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        script_digest("no_such_script")
    (tmp_path / "script.py").write_text("def f():\n    from langspan.geometry.gone import halves\n")
    with pytest.raises(FileNotFoundError, match=r"langspan\.geometry\.gone"):
        code_files(tmp_path / "script.py")
