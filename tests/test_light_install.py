"""`pip install ./light`: its wheel, and the commands where only that wheel's dependencies can be imported."""

import email
import os
import runpy
import subprocess
import sys
import zipfile
from importlib.metadata import distribution, requires

import polars as pl
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from langspan.project import HEAVY, PACKAGE, ROOT
from models.server.mock_chat import chat_server

PROGRAM = """
import sys
import langspan, langspan.cli
for line in sys.argv[1:]:
    sys.argv = ["langspan", *line.split()]
    try:
        langspan.cli.main()
    except SystemExit as stop:
        print("status", stop.code or 0)
print("reward", langspan.reward("fidelity", language="de")(completions=["Die Antwort ist 5."]))
scores = langspan.score_table(langspan.read("r.xlsx", task="text", id_column="task,id"), task="text")
langspan.report(scores, baseline="a").save("python.html")
print("compared", langspan.compare(scores, baseline="a")["delta"].to_list())
langspan.Model("any")
"""


def names(requirements, extras=()):
    """The packages that pip installs for these requirements."""
    for needed in map(Requirement, requirements or ()):
        if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            yield canonicalize_name(needed.name)
            yield from names(requires(needed.name), needed.extras)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    with zipfile.ZipFile(
        folder / runpy.run_path(ROOT / "light/backend.py")["build_wheel"](str(folder))
    ) as wheel:
        assert "langspan/_project/resources/languages.yaml" in wheel.namelist()
        (metadata,) = (name for name in wheel.namelist() if name.endswith("/METADATA"))
        return {"langspan", *names(email.message_from_bytes(wheel.read(metadata)).get_all("Requires-Dist"))}


def test_nothing_heavy_comes_back_as_the_dependency_of_another(installed):
    assert "polars" in installed and installed.isdisjoint(HEAVY)


@pytest.fixture
def api():
    with chat_server() as server:
        yield server


def test_the_light_commands_need_nothing_else_and_the_others_say_what_to_install(installed, api, tmp_path):
    (packages := tmp_path / "packages").mkdir()
    own = (file for name in installed for file in distribution(name).files)
    for name, place in {file.parts[0]: file.dist.locate_file(file.parts[0]) for file in own}.items():
        if name not in ("..", "__pycache__", "langspan"):
            (packages / name).symlink_to(place)
    rows = [
        {
            "id": n,
            "language": "zh",
            "condition": condition,
            "task": task,
            "gold": gold,
            "response": f"答案是{gold}。",
        }
        for task, gold in {"number": "5", "choice": "B", "text": "北京", "math": "x+1"}.items()
        for condition in "ab"
        for n in range(2)
    ]
    pl.DataFrame(rows).write_excel(tmp_path / "r.xlsx")
    files = "r.xlsx --task-column task --workers 1"
    lines = [
        f"score {files} --out s.parquet --reader {api.url} --reader-model its-name",
        f"score {ROOT}/tests/readers/logs/toy.eval --rule paper --workers 1",
        f"audit {files} --out sheet.xlsx --reader {api.url} --reader-model its-name",
        "compare s.parquet --group-column task --baseline a --out t.tex",
        "compare r.xlsx --task text --id-column task,id --baseline a --report r.html --workers 1",
        *("run", "plan", "doctor"),
    ]
    command = [sys.executable, "-S", "-c", PROGRAM, *lines]  # -S leaves out the real site-packages
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (packages, PACKAGE.parent)))}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    statuses = [line for line in result.stdout.splitlines() if line.startswith(("status", "reward"))]
    assert statuses == ["status 0"] * 5 + ["status 2"] * 3 + ["reward [1.0]"], result.stderr
    assert f"compared {[0.0] * 6}" in result.stdout and (tmp_path / "python.html").stat().st_size
    for what in ("`run`", "`plan`", "`doctor`", "langspan.Model"):
        assert f"{what} needs " in result.stderr
    assert result.stderr.endswith("run `pip install .` in langspan's clone.\n")
