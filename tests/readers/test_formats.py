"""OpenCompass, lighteval and likelihood logs, in the shapes of opencompass 0.5 and lighteval 0.9 and 0.13."""

import gzip
import json
from pathlib import Path

import polars as pl
import pytest

from langspan import InputError
from reading import read_responses

FAULTS = Path(__file__).with_name("faults")
TIME = "2026-01-05T10-00-00.000000"
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a21\nsize 12345\n"


def read(*paths, **options):
    return read_responses(list(map(str, paths)), **options)


def predictions(write, name, samples, folder="out/20260105_100000/predictions/toy"):
    usual = {"origin_prompt": "Wie viele?", "prediction": "Sieben."}
    return write(f"{folder}/{name}.json", json.dumps({n: usual | s for n, s in enumerate(samples)}))


def test_opencompass_predictions():
    responses = read(FAULTS / "opencompass")
    assert responses.select("condition", "language", "id", "gold").rows() == [
        ("mgsm", code, str(n), gold) for code in ("de", "fr") for n, gold in enumerate([12, 7])
    ]
    assert responses["question"][1] == "Zehn Stifte weniger 3: wie viele bleiben?"
    assert responses["response"][1].endswith("Die Antwort lautet 7.")


@pytest.mark.parametrize(
    ("name", "condition"),
    [
        ("mgsm-de", "mgsm"),
        ("openai_mmmlu_lite_DE-DE", "openai_mmmlu_lite"),
        ("tydiqa-goldp_german", "tydiqa-goldp"),
    ],
)
def test_opencompass_names_its_language_in_several_ways(write, name, condition):
    log = predictions(write, name, [{"gold": "7"}])
    assert read(log).select("condition", "language").rows() == [(condition, "de")]


def test_opencompass_parts_are_numbered_on_and_a_gold_of_zero_is_not_written(write):
    parts = [predictions(write, f"mgsm_de_{n}", [{"gold": n + 1}, {}]) for n in range(3)]
    assert read("out").select("id", "gold").rows() == list(zip("012345", [1, 0, 2, 0, 3, 0], strict=True))
    Path(parts[1]).unlink()
    with pytest.raises(InputError, match=r"part mgsm_de_1\.json is missing"):
        read("out")
    with pytest.raises(InputError, match=r"sample 0: no gold answer.*--golds"):
        read(predictions(write, "open_de", [{}]))


def test_opencompass_runs_are_named_by_the_users_folders(write):
    for run, time in (("base", "20260105_100000"), ("tuned", "20260106_110000")):
        predictions(write, "mgsm_de", [{"gold": "7"}], f"{run}/{time}/predictions/toy")
        write(f"{run}/{time}/results/toy/mgsm_de.json", '{"accuracy": 100}')
        write(
            f"{run}/{time}/summary/summary.csv", "dataset,version,metric,mode,toy\nmgsm_de,1,accuracy,gen,100"
        )
    assert read("base", "tuned")["condition"].to_list() == ["base/toy/mgsm", "tuned/toy/mgsm"]


def test_opencompass_ranks_by_perplexity(write):
    ranked = {"label: 0": {"PPL": 2.0}, "label: 1": {"PPL": 1.0}, "prediction": 1}
    responses = read(predictions(write, "xcopa_it", [ranked | {"gold": 1}, ranked | {"gold": 0}]))
    assert responses.select("correct", "response", "task").rows() == [
        (v, None, "choice") for v in (True, False)
    ]


def details(write, task, rows, folder=f"out/details/org/toy/{TIME}"):
    path = write(f"{folder}/details_{task.replace('|', '_').replace(':', '_')}_{TIME}.parquet", "")
    doc = {"query": "Wie viele?", "choices": ["7"], "gold_index": 0, "task_name": task}
    reply = {"input": "Frage", "text": ["Sieben."], "input_tokens": [1, 2], "output_tokens": [[3]]}
    records = [
        {"doc": doc | {"id": str(9 - n)} | own, "model_response": reply | answer, "metric": metric}
        for n, (own, answer, metric) in enumerate(rows)
    ]
    pl.DataFrame(records).write_parquet(path)
    return path


def test_lighteval_keeps_the_raw_text_and_its_runs_of_one_model_are_one_condition(write):
    reply = {"text": ["<think>Hm.</think>Sieben."], "text_post_processed": ["Sieben."]}
    details(write, "mgsm_deu|0", [({}, reply, {"em": 1.0})])
    details(write, "mgsm_fra|0", [({}, reply, {"em": 0.0})], "out/details/org/toy/2026-01-06T11-00-00.000000")
    assert read("out").select("condition", "language", "id", "gold", "question", "response").rows() == [
        ("mgsm", code, "9", 7, "Wie viele?", reply["text"][0]) for code in ("de", "fr")
    ]
    assert read("out")["log_correct"].to_list() == [True, False]
    assert read("out", columns={"correct": "em"})["correct"].to_list() == [True, False]
    with pytest.raises(InputError, match=r"no metric 'acc'\. The log has em"):
        read("out", columns={"correct": "acc"})


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("lighteval|global_mmlu_cs_deu_mcf:law|0", ("global_mmlu_cs_mcf", "de", "law/9")),
        ("belebele_zho_Hans_mcf|5", ("5-shot", "zh", "9")),
        ("mgsm:de|0", ("mgsm", "de", "9")),
    ],
)
def test_lightevals_task_names_and_options(write, task, expected):
    log = details(write, task, [({"choices": [" A", " B"], "gold_index": [1]}, {}, {"em": 1.0})])
    assert read(log, task="choice").select("condition", "language", "id", "gold").rows() == [(*expected, "B")]


def test_lightevals_samples_accepted_answers_and_likelihoods(write):
    doc = {"choices": ["Rom", "Roma"], "gold_index": [0, 1]}
    log = details(
        write, "xquad_deu|0", [(doc, {"text": ["a", "b"], "reasonings": ["hm", None]}, {"em": 0.0})]
    )
    assert read(log, task="text").select("gold", "seed", "reasoning").rows() == [
        (["Rom", "Roma"], 1, "hm"),
        (["Rom", "Roma"], 2, None),
    ]
    log = details(write, "xcopa_ita_cf|0", [({}, {"text": [], "logprobs": [-1.0]}, {"acc_norm_token": 1})])
    assert read(log).select("correct", "response").rows() == [(True, None)]


def test_lightevals_flat_details_of_earlier_versions(write):
    flat = {"example": "Wie viele?", "full_prompt": "Frage", "predictions": ["Sieben."], "gold": ["7"]}
    flat |= {"metrics": {"em": 1}, "truncated": [3]}  # tokens cut from the prompt, not from the response
    pl.DataFrame([flat]).write_parquet(log := write(f"details_mgsm_deu_{TIME}.parquet", ""))
    columns = ("language", "id", "gold", "question", "response", "truncated")
    assert read(log).select(columns).rows() == [("de", "0", 7, "Wie viele?", "Sieben.", None)]


@pytest.mark.parametrize("columns", [{}, {"correct": "acc"}])
def test_a_harness_likelihood_log_has_verdicts_and_no_language(columns, caplog):
    responses = read(FAULTS / "harness_loglikelihood", columns=columns)
    accuracy = responses.group_by("condition", maintain_order=True).agg(pl.col("correct").mean())
    assert accuracy.rows() == [("base/global_mmlu", 0.5), ("tuned/global_mmlu", 1)]
    assert "missing" not in responses.columns
    assert "faithful" not in responses.columns and ("Reading `acc`" in caplog.text) == (not columns)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json.gz", "a.parquet", "a.xlsx", "a.eval"])
def test_a_git_lfs_pointer_is_named_even_in_a_folder(write, name):
    write("runs/b.csv.gz", gzip.compress(b"id,language,gold,response\n1,de,5,5"))
    write(f"runs/{name}", POINTER)
    with pytest.raises(InputError, match=f"{name} is only a Git LFS pointer.*git lfs pull"):
        read("runs")


def test_opencompass_samples_and_an_unfinished_file(write, caplog):
    predictions(write, "mgsm_de_0", [{"gold": "7", "prediction": ["a", "b"]}])
    line = {"idx": "0", "origin_prompt": "Wann?", "prediction": ["c", "d"], "gold": "8"}
    write("out/20260105_100000/predictions/toy/tmp_mgsm_de_1.jsonl", json.dumps(line))
    assert read("out").select("condition", "id", "seed", "response").rows() == [
        ("mgsm", *row) for row in zip("0011", [1, 2, 1, 2], "abcd", strict=True)
    ]
    assert "did not finish" in caplog.text
    dialogue = {"gold": ["7"], "prediction": ["a"], "origin_prompt": [[{"role": "user", "content": "?"}]]}
    with pytest.raises(InputError, match="sample 0: its prediction is a dialogue"):
        read(predictions(write, "chat_de", [dialogue]))


@pytest.mark.parametrize(
    "details",
    [
        [
            {"example_abbr": "a_0", "correct": [True, False]},
            {"example_abbr": "a_1", "correct": [False, False]},
        ],
        {"type": "GEN"} | {str(n): {"is_correct": n == 0} for n in range(4)},
    ],
)
def test_opencompass_repeats_are_samples_with_the_verdicts_of_its_results(write, details):
    predictions(write, "aime_de", [{"gold": "7", "origin_prompt": f"Wie viel ist {n}?"} for n in "1212"])
    write("out/20260105_100000/results/toy/aime_de.json", json.dumps({"accuracy": 25, "details": details}))
    assert read("out").select("id", "seed", "log_correct").rows() == [
        ("0", 0, True),
        ("1", 0, False),
        ("0", 1, False),
        ("1", 1, False),
    ]


def test_evalscope_has_subjects_repeats_and_the_endings_in_its_predictions(write):
    def output(n):
        content = [{"type": "reasoning", "reasoning": "Hm."}, {"type": "text", "text": "Sieben."}]
        choice = {"message": {"content": content}, "stop_reason": "max_tokens" if n else "stop"}
        return json.dumps({"index": n, "model": "toy", "model_output": {"choices": [choice]}})

    def review(n):
        score = {"value": {"is_incorrect": n, "is_correct": 1 - n}, "prediction": "Sieben."}
        sample = {"score": score, "sample_id": n, "group_id": 0}
        asked = "**System**: \nKurz.\n\n**User**: \nWie viele?"
        return json.dumps({"index": n, "input": asked, "target": "7", "sample_score": sample})

    for subset in ("Level 1", "Level 2"):
        write(f"out/20260105_100000/reviews/toy/math_500_{subset}.jsonl", f"{review(1)}\n{review(0)}")
        write(f"out/20260105_100000/predictions/toy/math_500_{subset}.jsonl", f"{output(0)}\n{output(1)}")
    responses = read("out", language="de", pair_by="id")
    assert responses.select("id", "seed", "truncated", "log_correct").rows() == [
        (f"Level {level}/0", seed, seed == 2, seed == 1) for level in (1, 2) for seed in (1, 2)
    ]
    assert responses.select("condition", "question", "reasoning", "response").unique().rows() == [
        ("math_500", "Wie viele?", "Hm.", "Sieben.")
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("global_piqa_parallel_generation_acm_arab", ("global_piqa_parallel_generation", "acm", "0")),
        ("include_base_44_north_macedonian_stem", ("include_base_44", "mk", "stem/0")),
        ("mmmlu-ES-LA", ("mmmlu", "es", "0")),
    ],
)
def test_task_names_as_the_tools_ship_them(write, name, expected):
    assert read(predictions(write, name, [{"gold": "7"}])).select("condition", "language", "id").rows() == [
        expected
    ]
