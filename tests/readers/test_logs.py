"""Logs that lm-evaluation-harness 0.4.13 and Inspect 0.3.298 wrote: see logs/write_logs.py."""

import json
import shutil
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from langspan import InputError
from langspan.readers.options import Options
from langspan.readers.task_names import harness_task
from reading import read_responses

LOGS = Path(__file__).with_name("logs")
FAULTS = Path(__file__).with_name("faults")
HARNESS = sorted(LOGS.glob("samples_*.jsonl"))
PROBLEMS = [(str(n), language, gold) for language in ("de", "zh") for n, gold in enumerate([8000, 12, 9])]


def read(*paths, **options):
    return read_responses(list(map(str, paths)), **options)


def test_a_harness_document_counts_once_with_its_raw_response():
    assert len(HARNESS[0].read_bytes().splitlines()) == 6  # two filters
    responses = read(*HARNESS)
    assert responses.select("id", "language", "gold").rows() == PROBLEMS
    assert responses["response"][0].endswith("Die Antwort lautet 8.000.")
    assert responses.select("condition", "truncated").unique().rows() == [("toy_en_cot", None)]


@pytest.mark.parametrize("name", ["toy.eval", "toy.json"])
def test_inspect_gives_the_same_responses_and_knows_truncation(name):
    responses = read(LOGS / name).sort("language", "id")
    columns = ["id", "language", "gold", "response"]
    assert responses.select(columns).equals(read(*HARNESS).select(columns))
    assert responses["truncated"].to_list() == [False, False, True, False, False, False]


def test_an_inspect_archive_is_never_held_in_memory_whole(tmp_path):
    path, size = shutil.copy(LOGS / "toy.eval", tmp_path), 20_000_000
    expected = read(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("reductions.bin", bytes(size))
    tracemalloc.start()
    try:
        assert read(path).equals(expected) and tracemalloc.get_traced_memory()[1] < size / 4
    finally:
        tracemalloc.stop()


def test_epochs_are_seeds_unless_they_are_kept_apart():
    counts = read(LOGS / "toy-epochs.eval").group_by("condition", "seed", maintain_order=True).len()
    assert counts.rows() == [("toy", 1, 6), ("toy", 2, 6)]
    counts = read(LOGS / "toy-epochs.eval", seeds="apart").group_by("condition", maintain_order=True).len()
    assert counts.rows() == [("toy (epoch 1)", 6), ("toy (epoch 2)", 6)]


def test_runs_of_one_task_are_named_by_their_folders(tmp_path):
    for run in ("base", "tuned"):
        (tmp_path / run).mkdir()
        for log in HARNESS:
            shutil.copy(log, tmp_path / run)
    assert set(read(tmp_path)["condition"]) == {"base/toy_en_cot", "tuned/toy_en_cot"}


def test_an_unknown_language_is_not_mistaken_for_the_examples_english(tmp_path):
    log = shutil.copy(HARNESS[0], tmp_path / HARNESS[0].name.replace("_de_", "_xq_"))
    with pytest.raises(InputError, match="'toy_en_cot_xq' does not name one known language"):
        read(log)
    assert set(read(log, language="fr")["language"]) == {"fr"}


def test_a_document_logged_twice_by_one_filter_is_a_duplicate(tmp_path):
    (tmp_path / HARNESS[0].name).write_bytes(HARNESS[0].read_bytes() * 2)
    with pytest.raises(InputError, match="Duplicates"):
        read(tmp_path)


def test_a_failed_sample_is_missing(tmp_path, caplog):
    log = json.loads((LOGS / "toy.json").read_bytes())
    log["status"] = "error"
    log["samples"][0] |= {"error": {"message": "timeout"}, "output": {"choices": [], "completion": ""}}
    (tmp_path / "log.json").write_text(json.dumps(log))
    responses = read(tmp_path / "log.json")
    assert (responses.height, responses["response"][0]) == (6, "")
    assert responses["missing"].to_list() == ["failed", *[None] * 5]
    assert "did not finish" in caplog.text


def harness_log(write, task, records, folder="logs"):
    usual = {"doc": {}, "target": "7", "resps": [["Sieben."]]}
    lines = (json.dumps({"doc_id": n} | usual | record) for n, record in enumerate(records))
    return write(f"{folder}/samples_{task}_2025-03-06T00-25-15.450624.jsonl", "\n".join(lines))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mgsm_en_cot_de", ("mgsm_en_cot", "de", "")),
        ("mgsm_en_cot_en", ("mgsm_en_cot", "en", "")),
        ("mgsm_direct_es_spanish_bench", ("mgsm_direct", "es", "")),
        ("afrimgsm_cot_swa_prompt_1", ("afrimgsm_cot_prompt_1", "sw", "")),
        ("afrimgsm_en_cot_yor", ("afrimgsm_en_cot", "yo", "")),
        ("afrimmlu_direct_hau_prompt_2", ("afrimmlu_direct_prompt_2", "ha", "")),
        ("global_mmlu_de_stem", ("global_mmlu", "de", "stem")),
        ("global_mmlu_full_id_high_school_us_history", ("global_mmlu_full", "id", "high_school_us_history")),
        ("mmlu_prox_lite_it_law", ("mmlu_prox_lite", "it", "law")),
        ("mmmlu_pt_br_anatomy", ("mmmlu", "pt", "anatomy")),
        ("include_base_44_polish_few_shot_en_stem", ("include_base_44_few_shot_en", "pl", "stem")),
        ("belebele_deu_Latn", ("belebele", "de", "")),
        ("belebele_hin_Latn", ("belebele", "hi-Latn", "")),
        ("belebele_zho_Hant", ("belebele", "zh-Hant", "")),
        ("belebele_srp_Latn", ("belebele", "sr-Latn", "")),
        ("lukaemon_mmlu_professional_law", ("lukaemon_mmlu", None, "professional_law")),
        ("mmlu_flan_cot_zeroshot_anatomy", ("mmlu_flan_cot_zeroshot", None, "anatomy")),
        ("cmmlu-chinese_history", ("cmmlu", None, "chinese_history")),
        ("gsm8k_no_cot", ("gsm8k_no_cot", None, "")),
    ],
)
def test_a_tasks_name_gives_its_language_and_group(name, expected):
    assert harness_task(name, Options()) == expected


@pytest.mark.parametrize(("key", "ids"), [("sample_id", {"law-x", "stem-x"}), ("other", {"law/0", "stem/0"})])
def test_a_grouped_task_is_one_condition_with_ids_that_translations_share(write, key, ids):
    for language in ("de", "yo"):
        for group in ("stem", "law"):
            harness_log(
                write, f"global_mmlu_{language}_{group}", [{"doc": {key: f"{group}-x"}, "target": "B"}]
            )
    responses = read("logs", task="choice")
    assert responses.select("condition", "gold").unique().rows() == [("global_mmlu", "B")]
    assert set(responses.select("id", "language").rows()) == {(i, code) for i in ids for code in ("de", "yo")}


def test_old_logs_have_no_filter_key_and_a_folder_for_each_language():
    responses = read(FAULTS / "old_harness_logs")
    assert responses.select("condition", "language", "id").rows() == [
        ("mgsm_direct", language, identifier) for language in ("de", "sw") for identifier in "01"
    ]


def test_a_metric_gives_the_verdicts_once_its_filter_is_clear():
    with pytest.raises(InputError, match=r"disagree.*exact_match,1 \(0\.0%\) or exact_match,2 \(50\.0%\)"):
        read(FAULTS / "old_harness_logs", columns={"correct": "exact_match"})
    responses = read(FAULTS / "old_harness_logs", columns={"correct": "exact_match,2"})
    assert responses["correct"].to_list() == [True, False] * 2 and "log_correct" not in responses.columns
    assert read(FAULTS / "old_harness_logs")["log_correct"].to_list() == [True, False] * 2
    logged = [json.loads(line) for line in HARNESS[0].read_bytes().splitlines()]
    for name in {record["filter"] for record in logged}:
        verdicts = read(HARNESS[0], columns={"correct": f"exact_match,{name}"})["correct"].to_list()
        assert verdicts == [record["exact_match"] for record in logged if record["filter"] == name]
    with pytest.raises(InputError, match=r"no metric 'acc'\. The log has exact_match"):
        read(HARNESS[0], columns={"correct": "acc"})


def test_an_inspect_scorer_gives_the_verdicts(write):
    log = json.loads((LOGS / "toy.json").read_bytes())
    for sample, value in zip(log["samples"], ["C", "I", "N", 1, 0, True], strict=True):
        sample["scores"] = {"match": {"value": value}}
    responses = read(write("log.json", json.dumps(log)), columns={"correct": "match"})
    assert responses["correct"].to_list() == [True, False, False, True, False, True]
    assert read("log.json")["log_correct"].equals(responses["correct"])
    with pytest.raises(InputError, match=r"no metric 'choice'\. The log has match"):
        read("log.json", columns={"correct": "choice"})


def test_the_logged_prompt_says_whether_reasoning_is_open(write, caplog):
    prompts = ["Frage<｜Assistant｜><think>\n", "Frage<think>\n\n</think>\n\n"]
    records = [{"arguments": {"gen_args_0": {"arg_0": p, "arg_1": {"until": ["\n\n"]}}}} for p in prompts]
    records.append({"arguments": [[prompts[0], {"until": "\n\n"}]]})  # as logs of early 2024 have them
    responses = read(harness_log(write, "mgsm_de", records), pair_by="id")
    assert responses["reasoning_open"].to_list() == [True, False, True] and not caplog.text
    assert responses["prompt"][0] == prompts[0] and set(responses["stop_strings"]) == {r"'\n\n'"}
    assert not read("logs", reasoning_open=False)["reasoning_open"].any()
    read(harness_log(write, "mgsm_de", records[:1]))
    assert "no response closes it" in caplog.text and "--no-reasoning-open" in caplog.text


def test_a_harness_gives_each_tasks_whole_gold(write):
    doc = {"answers": {"text": ["Paris", "Lutetia"], "answer_start": [1, 9]}, "answer": "\\pi", "mine": "C"}
    log = harness_log(write, "x_de", [{"doc": doc, "target": "Paris", "resps": [["a", "b"]]}])
    assert read(log, task="text").select("gold", "seed").rows() == [(["Paris", "Lutetia"], n) for n in (1, 2)]
    assert read(log, task="math")["gold"][0] == "\\pi"
    assert read(log, task="choice", columns={"gold": "doc.mine"})["gold"][0] == "C"


def test_a_likelihood_task_has_no_text_to_score(write):
    log = harness_log(write, "global_mmlu_de_stem", [{"resps": [[["-1.5", "False"]], [["-0.5", "True"]]]}])
    with pytest.raises(InputError, match="jsonl: no generated text"):
        read(log, task="choice")


def batch(custom_id, body, **more):
    response = body and {"status_code": 200, "request_id": "r", "body": body}
    return json.dumps(
        {"id": "batch_req_1", "custom_id": custom_id, "response": response, "error": None} | more
    )


def chat(text, why="stop", **more):
    return {"choices": [{"index": 0, "message": {"content": text} | more, "finish_reason": why}]}


def test_a_batchs_output_takes_its_golds_from_another_table(write):
    output = [{"type": "reasoning"}, {"type": "message", "content": [{"type": "output_text", "text": "c"}]}]
    lines = [
        batch("sw-2", chat("a", "length", reasoning_content="hm")),
        batch("de-1", {"choices": [{"text": "b", "finish_reason": "stop"}]}),
        batch("de-2", {"output": output, "status": "completed"}),
        batch("sw-1", None, error={"code": "batch_expired"}),
    ]
    golds = Path(write("golds.csv", "id,answer\n1,10\n2,20"))
    responses = read(write("out.jsonl", "\n".join(lines)), golds=golds, pair_by="id-without-language")
    assert responses.select("id", "language", "gold", "response", "reasoning", "truncated").rows() == [
        ("2", "sw", 20, "a", "hm", True),
        ("1", "de", 10, "b", None, False),
        ("2", "de", 20, "c", None, False),
        ("1", "sw", 10, "", None, None),
    ]
    assert responses["missing"].to_list() == [None, None, None, "failed"]
    assert read("out.jsonl", golds=golds).equals(responses)
    with pytest.raises(InputError, match=r"line 1: few\.csv has no gold answer for id 'sw-2' in sw"):
        read("out.jsonl", golds=Path(write("few.csv", "id,answer\n1,10")))
    with pytest.raises(InputError, match=r"no column 'gold'.*--golds"):
        read("out.jsonl")


def test_a_request_that_a_content_filter_blocked_is_missing(write):
    bodies = [{"error": {"code": "content_filter"}}, chat("Die", "content_filter"), {"error": {"code": 500}}]
    bodies += [chat(None), chat(""), chat(None, "length"), chat(None, refusal="Nein.")]
    lines = (batch(str(n), body, gold=5, language="de") for n, body in enumerate(bodies))
    responses = read(write("out.jsonl", "\n".join(lines)))
    assert responses["missing"].to_list() == ["filtered", "filtered", "failed", "null", None, None, None]
    assert responses["response"].to_list() == [""] * 6 + ["Nein."]


def test_a_harness_documents_passage_or_any_of_its_fields_is_the_cluster(write):
    docs = [{"context": f"Text {n // 2}", "question": f"Wer ist {n}?", "title": n % 2} for n in range(4)]
    log = harness_log(write, "xquad_de", [{"doc": doc} for doc in docs])
    assert read(log)["cluster"].rle_id().to_list() == [0, 0, 1, 1]
    assert read(log, columns={"cluster": "doc.title"})["cluster"].to_list() == list("0101")
    with pytest.raises(InputError, match="no sample has 'title'"):
        read(log, columns={"cluster": "title"})


def test_a_batchs_output_with_added_fields_and_dotted_names(write):
    write("out.jsonl", batch("request-1", chat("a"), gold=5, language="de"))
    for columns in ({}, {"id": "custom_id", "response": "response.body.choices.0.message.content"}):
        responses = read("out.jsonl", columns=columns)
        assert responses.select("id", "language", "gold", "response").rows() == [("request-1", "de", 5, "a")]
