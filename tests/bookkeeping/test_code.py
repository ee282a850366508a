import json
import re
import sys
from importlib.metadata import packages_distributions

import pytest

from langspan.bookkeeping.code import SCRIPTS, code_files, script_digest
from langspan.project import PACKAGE, ROOT
from langspan.storage.provenance import KEPT_STAGES
from langspan.storage.stamps import LIBRARIES, SCORING_LIBRARIES
from workflow.tiny_study import snakemake, unpack_release


def behind(rule):
    return {"/".join(file.parts[-2:]) for file in code_files(SCRIPTS / f"{rule}.py")}


def test_a_rules_code_is_what_its_script_imports_directly_or_not():
    assert {"geometry/capture.py", "geometry/moments.py", "scripts/job.py"} <= behind("subspaces")
    assert "geometry/capture.py" in behind("capture")
    assert "tables/grid.py" in behind("table") and "figures/grid.py" in behind("figure")
    assert "resources/languages.yaml" in behind("scores")
    assert any(name.endswith(".js") for name in behind("report"))
    assert not any(name.startswith(("scoring", "statistics", "figures")) for name in behind("subspaces"))


DESCRIBE_RULES = """
include: {snakefile!r}
import json
def described(rule):
    code = rule.params.get("code")
    names = [*rule.input.keys(), *rule.params.keys()]
    return dict(script=Path(rule.script).stem, code=code(None) if code else "", names=names)
Path("rules.json").write_text(json.dumps({{r.name: described(r) for r in workflow.rules if r.script}}))
"""


def test_every_rule_watches_the_code_of_its_script_unless_its_results_are_kept(tmp_path):
    unpack_release(3, tmp_path, results=False)  # its config has every kind of arm
    (tmp_path / "Snakefile").write_text(DESCRIBE_RULES.format(snakefile=str(ROOT / "Snakefile")))
    snakemake(tmp_path, "--list-rules", "--configfile", "study.yaml", root=tmp_path)
    rules = json.loads((tmp_path / "rules.json").read_bytes())
    kept = KEPT_STAGES.keys() & rules.keys()
    assert kept >= KEPT_STAGES.keys() - {"method_activations"}
    unwatched = {name for name, rule in rules.items() if script_digest(rule["script"]) not in rule["code"]}
    assert unwatched == {*kept, "download", "corpus", "examples", "fetch_model"}
    assert {name for name, rule in rules.items() if "recheck" not in rule["names"]} == {"download"}
    assert {name for name, rule in rules.items() if "store" in rule["names"]} == kept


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
