"""The examples of docs/contributing.md, added to a copy of the package as it says, work in one study."""

import ast
import json
import re
import shutil
import textwrap

import polars as pl
import pytest

from langspan.project import ROOT
from models.server.mock_chat import chat_server
from workflow.tiny_study import offline, snakemake
from workflow.warm_jobs import warm_jobs

PAGE = (ROOT / "docs" / "contributing.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"(?m)^\| \[(.+?)\]\(#.+?\) \| (.+?) \| `(\w+)` in `(.+?)` \| (.+?) \|$", PAGE)
PROBLEMS = 24
GERMAN = "Das steht so in dem kurzen Text, den ich gelesen habe: {}."
ENGLISH = "That is what the short text says, which I have just read: {}."


def add_line(file, name, line):
    """Put the line after the last entry of the list called `name`."""
    source = file.read_text(encoding="utf-8")
    (listing,) = (n for n in ast.parse(source).body if re.match(rf"{name}\b", ast.unparse(n)))
    literals = (n for n in ast.walk(listing.value) if isinstance(n, ast.Dict | ast.List | ast.Tuple))
    lines = source.splitlines()
    lines.insert(next(literals).end_lineno - 1, textwrap.indent(line, "    "))
    file.write_text("\n".join([*lines, ""]), encoding="utf-8")


def extend(package):
    for title, module, name, file, line in EXAMPLES:
        code = re.search(rf"(?s)\n## {title}\n.*?```python\n(.*?)```", PAGE)[1]
        add_line(package / file, name, line.strip("`") if "`" in line else f"{code.strip()},")
        if "`" in module:
            path = package / module.strip("`")
            path.write_text(code, encoding="utf-8")
            if re.search(rf"[` ]{path.stem}\.", line):  # else the line names the module as text
                home = ".".join(path.parent.relative_to(package.parent).parts)
                source = (package / file).read_text(encoding="utf-8")
                imported = source.replace(f"\n{name}", f"\nfrom {home} import {path.stem}\n{name}", 1)
                (package / file).write_text(imported, encoding="utf-8")


def answer(body):
    """Right only with the passage, and in German only after the arm's suffix or an English cue."""
    prompt = body["messages"][-1]["content"]
    passage = re.search(r"Kiste \d+ ist (voll|leer)\.", prompt)
    verdict = "unknown" if passage is None else "true" if passage[1] == "voll" else "false"
    is_german = prompt.endswith(("Auf Deutsch.", "darin?\nAnswer:"))
    return {"content": (GERMAN if is_german else ENGLISH).format(verdict)}


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    root = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "workflow", root / "workflow")
    shutil.copy(ROOT / "Snakefile", root)
    for name in ("config", "envs", "profiles", "resources"):
        (root / name).symlink_to(ROOT / name)
    assert len(EXAMPLES) == 5
    extend(root / "workflow" / "langspan")
    return root


@pytest.fixture(scope="module")
def results(copy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    problems = [
        {"id": n, "language": code, "passage": f"Kiste {n} ist {'voll' if n % 2 else 'leer'}."}
        | {"question": question, "answer": bool(n % 2)}
        for code, question in {"de": "Ist etwas darin?", "en": "Is there anything in it?"}.items()
        for n in range(PROBLEMS)
    ]
    pl.DataFrame(problems).write_ndjson(folder / "boxes.jsonl")
    with chat_server(answer) as api:
        config = {
            "study": "own",
            "languages": ["de", "en"],
            "corpora": {"eval": {"source": "boxes.jsonl", "task": "boolean"}},
            "models": {"remote": {"server": {"kind": "chat", "url": api.url, "model": "its-name"}}},
            "conditions": {"runs": {"remote": {"conditions": ["switch"]}}},
            "methods": {
                "languages": ["de"],
                "objective": "stays",
                "arms": {"told": {"suffix": "Auf Deutsch."}},
            },
            "statistics": {"replicates": 200},
        }
        (folder / "study.yaml").write_text(json.dumps(config))
        targets = ("methods", "results/own/tables/gains.csv")
        options = {"root": copy, "env": warm_jobs(copy / "workflow", model=False)}
        snakemake(folder, *targets, "--configfile", "study.yaml", "--cores", "1", **options)
    return folder / "results" / "own"


def test_the_task_keeps_its_passage_and_the_arm_changes_the_prompt(results):
    scores = pl.read_parquet(results / "scores" / "methods" / "robust.parquet")
    assert scores["correct"].all() and set(scores["answer"]) == {"true", "false"}
    assert dict(scores.group_by("condition").agg(pl.mean("faithful")).rows()) == {"baseline": 0, "told": 1}
    assert "The prompt ends with “Auf Deutsch.”" in (results / "methods" / "report.html").read_text("utf-8")


def test_the_metric_chooses_the_winner(results):
    confirmed = pl.read_csv(results / "methods" / "confirmation.csv").filter(condition="told", metric="stays")
    assert set(confirmed["delta"]) == {1}


def test_the_exhibit_is_a_target(results):
    gains = pl.read_csv(results / "tables" / "gains.csv")
    changes = dict(gains.select("condition", "delta").rows())
    assert changes["native"] == 0 and changes["switch"] >= 0.5


def test_the_file_format_is_read(copy, tmp_path):
    outputs = ["True", "It could be true, but I think that it is false."]
    trial = {"trial": {"number": 7, "locale": "en", "expected": True}, "outputs": outputs}
    (tmp_path / "run.jsonl").write_text(json.dumps(trial))
    command = ("-m", "langspan", "score", "run.jsonl", "--task", "boolean", "--out", "scores.parquet")
    offline(tmp_path, *command, env={"PYTHONPATH": str(copy / "workflow")})
    scores = pl.read_parquet(tmp_path / "scores.parquet")
    assert scores.select("id", "joint", "doubt").rows() == [
        ("7", True, None),
        ("7", False, "competing_answers"),
    ]
