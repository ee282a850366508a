"""Groups, as `load_scores` gives them to every command."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from langspan import InputError
from reading import load_scores
from workflow.tiny_study import unpack_release

TESTS = Path(__file__).parents[1]
TIME = "2026-01-05T10-00-00.000000"
BENCHMARKS = {"mgsm": ("number", "7", "3"), "mmlu": ("choice", "B", "C"), "xquad": ("text", "Rom", "Ulm")}
pytestmark = pytest.mark.usefixtures("run")  # for its folder


def table(path="all.csv", benchmarks=BENCHMARKS):
    """Only `tuned` of the model `large` is right."""
    rows = [
        {"model": model, "benchmark": name, "kind": task, "condition": condition, "id": n, "language": "de"}
        | {"gold": right, "response": f"Die Antwort ist {right if (model, condition) == best else wrong}."}
        for best in [("large", "tuned")]
        for model in ("small", "large")
        for name, (task, right, wrong) in benchmarks.items()
        for condition in ("base", "tuned")
        for n in range(2)
    ]
    pl.DataFrame(rows).write_csv(path)
    return pl.DataFrame(rows)


def accuracies(loaded):
    means = (
        g.scores.group_by("condition", maintain_order=True).agg(pl.mean("correct")) for g in loaded.groups
    )
    return {(g.name, g.task, g.baseline): dict(m.rows()) for g, m in zip(loaded.groups, means, strict=True)}


def expected(benchmarks=BENCHMARKS, models=("small", "large")):
    return {
        (f"{model} / {name}", BENCHMARKS[name][0], "base"): {"base": 0, "tuned": int(model.endswith("large"))}
        for model in models
        for name in benchmarks
    }


@pytest.mark.parametrize("tasks", [{"task_column": "kind"}, {"group_task": ["xquad=text"]}])
def test_each_group_is_scored_in_its_own_task(tasks):
    table()
    loaded = load_scores(["all.csv"], group_column="model, benchmark", baseline="base", **tasks)
    assert accuracies(loaded) == expected()
    assert loaded.groups[1].labels == {"model": "small", "benchmark": "mmlu"}
    assert loaded.scores.select("group", "gold").unique(maintain_order=True).rows()[:3] == [
        ("small / mgsm", "7"),
        ("small / mmlu", "B"),
        ("small / xquad", '["Rom"]'),
    ]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_grouped_scores_read_back_even_where_a_column_is_called_task(run, suffix):
    table().rename({"benchmark": "task"}).write_csv("all.csv")
    first = run(f"score all.csv --group-column model,task --task-column kind --out s.{suffix}")
    assert "== large / mmlu (task choice)" in first
    assert run(f"score s.{suffix} --group-column model,task").endswith(first)
    with pytest.raises(InputError, match="different tasks"):
        run(f"score s.{suffix}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "--task choice"),
        ({"group_column": "model,benchmark"}, "'small / xquad'.*--group-task xquad=text"),
        ({"group_column": "model", "task_column": "kind"}, "rows of small are of different tasks"),
        ({"group_column": "modle"}, "line 2: no value for `modle`.*It has model, benchmark"),
        ({"group_column": "language"}, "cannot be 'language'"),
        ({"task_column": "benchmark"}, "--task-column must hold one of number.*not 'mgsm'"),
        ({"group_column": "model,benchmark", "group_task": ["squad=text"]}, "no group is called 'squad'"),
        ({"group_task": ["xquad=txt"]}, "the tasks are number"),
    ],
)
def test_what_cannot_be_grouped_is_refused(options, message):
    table()
    with pytest.raises(InputError, match=message):
        load_scores(["all.csv"], baseline="base", **options)


def test_rows_pair_within_their_group_and_against_its_own_baseline():
    rows = table(benchmarks={"mgsm": BENCHMARKS["mgsm"]})
    renamed = pl.col("condition").replace("base", "plain")
    rows.with_columns(condition=pl.when(model="large").then(renamed).otherwise("condition")).tail(
        -1
    ).write_csv("a.csv")
    with pytest.raises(InputError, match="In the group 'small': 1 of 3 rows are unmatched"):
        load_scores(["a.csv"], group_column="model", baseline="base,plain")
    loaded = load_scores(["a.csv"], group_column="model", baseline="base,plain", common=True)
    assert [(g.baseline, g.scores.height) for g in loaded.groups] == [("base", 2), ("plain", 4)]
    rows.filter((pl.col("model") == "large") | (pl.col("condition") == "base")).write_csv("a.csv")
    assert [
        g.scores.height for g in load_scores(["a.csv"], group_column="model", baseline="base").groups
    ] == [2, 4]


def test_a_column_of_benchmarks_is_pooled_only_with_a_word():
    rows = table(benchmarks={"a": BENCHMARKS["mgsm"], "b": BENCHMARKS["mgsm"]}).filter(model="large")
    rows.with_columns(id=pl.concat_str("benchmark", "id")).write_csv("all.csv")
    loaded = load_scores(["all.csv"], baseline="base")
    assert len(loaded.groups) == 1
    assert loaded.notes == [
        "Pooling 2 values of `benchmark` (a, b). --group-column benchmark keeps them apart."
    ]


def test_files_and_names_are_groups_too():
    rows = table().filter(model="large").drop("benchmark")
    for (kind, condition), part in rows.filter(pl.col("kind") != "text").group_by("kind", "condition"):
        Path(condition).mkdir(exist_ok=True)
        part.drop("condition").write_csv(f"{condition}/{kind}_de.csv")
    both = {"base": 0, "tuned": 1}
    loaded = load_scores(["base", "tuned"], group_column="file", baseline="base")
    assert accuracies(loaded) == {(task, task, "base"): both for task in ("choice", "number")}
    rows.filter(kind="number").write_csv("one.csv")
    loaded = load_scores(["x=one.csv", "y=one.csv"], group_column="name", baseline="base")
    assert accuracies(loaded) == {(name, "number", "base"): both for name in "xy"}


def harness_logs(models):
    rows = table().filter(pl.col("benchmark") != "xquad", pl.col("model").is_in(models))
    for (model, name, condition), part in rows.group_by("model", "benchmark", "condition"):
        (folder := Path("logs", condition, f"org__{model}")).mkdir(parents=True, exist_ok=True)
        (folder / f"results_{TIME}.json").write_text(json.dumps({"model_name": f"org/{model}"}))
        records = (
            {"doc_id": n, "doc": {}, "target": gold, "resps": [[text]]}
            for n, gold, text in part.select("id", "gold", "response").rows()
        )
        for code in ("de", "fr"):
            records = list(records)
            (folder / f"samples_{name}_{code}_{TIME}.jsonl").write_text("\n".join(map(json.dumps, records)))


def test_a_harness_gives_its_model_and_task():
    harness_logs(["small", "large"])
    loaded = load_scores(["logs"], group_column="model,task", baseline="base")
    assert accuracies(loaded) == expected(["mgsm", "mmlu"], ["org/small", "org/large"])


@pytest.mark.parametrize("files", [["logs"], ["base=logs/base", "tuned=logs/tuned"]])
@pytest.mark.parametrize("task", [None, "text"])
def test_logs_of_different_benchmarks_are_groups_unasked(files, task):
    harness_logs(["large"])
    loaded = load_scores(files, task=task, baseline="base")
    assert accuracies(loaded) == {
        (name, task or BENCHMARKS[name][0], "base"): {"base": 0, "tuned": 1} for name in ("mgsm", "mmlu")
    }
    assert "Each benchmark is a group of its own" in loaded.notes[0]


@pytest.mark.parametrize("baseline", ["base", "base/org__large/mgsm"])
def test_benchmarks_of_one_task_are_told_apart_by_their_problems(baseline):
    harness_logs(["large"])
    for log in list(Path("logs").rglob("samples_mmlu*")):
        text = log.read_text().replace('"B"', '"9"').replace("ist B", "ist 9")
        log.with_name(log.name.replace("mmlu", "msvamp")).write_text(text)
        log.unlink()
    both = {"base": 0, "tuned": 1}
    loaded = load_scores(["logs"], baseline=baseline)
    assert accuracies(loaded) == {(name, "number", "base"): both for name in ("mgsm", "msvamp")}
    for log in list(Path("logs/base").rglob("samples_msvamp*")):
        log.unlink()
    with pytest.raises(InputError, match=r"group 'msvamp'.*--common"):
        load_scores(["logs"], baseline=baseline)
    loaded = load_scores(["logs"], baseline=baseline, common=True)
    assert (
        accuracies(loaded) == {("mgsm", "number", "base"): both} and "Leaving out msvamp" in loaded.notes[-1]
    )


def test_logs_are_pooled_on_request_and_variants_of_a_task_stay_conditions():
    harness_logs(["large"])
    for log in Path("logs").rglob("samples_*"):
        log.unlink() if log.name.startswith(("samples_mgsm_fr", "samples_mmlu_de")) else None
    files = ["base=logs/base", "tuned=logs/tuned"]
    loaded = load_scores(files, task="text", group_column="none", baseline="base")
    assert len(loaded.groups) == 1 and "Pooling 2 values of `benchmark` (mgsm, mmlu)" in loaded.notes[0]
    log = next(Path("logs/base").rglob("samples_mgsm_de*"))
    copies = [
        str(shutil.copy(log, f"samples_mgsm_{variant}_de.jsonl")) for variant in ("direct", "native_cot")
    ]
    (group,) = load_scores(copies, baseline="mgsm_direct").groups
    assert set(group.scores["condition"]) == {"mgsm_direct", "mgsm_native_cot"}


def test_several_studies_are_groups():
    unpack_release(1, ".")
    with pytest.raises(InputError, match=r"holds a whole study\. Give one of .*responses.grid"):
        load_scores(["results/old"])
    shutil.copytree(
        "results/old", "results/new", ignore=shutil.ignore_patterns("conditions", "search", "controls")
    )
    loaded = load_scores(["results/old/responses/grid", "results/new"], baseline="baseline")
    assert [group.labels for group in loaded.groups] == [{"study": "old"}, {"study": "new"}]
    assert loaded.groups[0].scores.drop("source").equals(loaded.groups[1].scores.drop("source"))


@pytest.mark.parametrize(("names", "notes"), [(("mgsm", "msvamp"), 1), (("part1", "part2"), 0)])
def test_tables_of_different_names_are_pooled_only_with_a_word(names, notes):
    for name in names:
        Path(f"{name}_de.csv").write_text(f"id,language,gold,response\n{name},de,7,7\n")
    loaded = load_scores([f"base={name}_de.csv" for name in names])
    assert (
        loaded.notes
        == ["Pooling 2 values of `file` (mgsm, msvamp). --group-column file keeps them apart."][:notes]
    )
