import json
import re
import shutil
from pathlib import Path

import polars as pl
import pytest

from answering import ENGLISH, GERMAN, responses
from langspan import InputError
from reading import load_scores, read_responses

READERS = Path(__file__).parents[1] / "readers"


def test_score_pools_languages_equally_and_shows_drift(run):
    rows = pl.concat(
        [responses(GERMAN, 10), responses(ENGLISH, 2, 2, "ja"), responses("", 0, 4, "ja").tail(2)]
    )
    rows.rename({"response": "text"}).with_columns(truncated=pl.col("id") == 0).write_csv("run.csv")
    lines = [
        line.split() for line in run("score run.csv --response-column text --out s.parquet").splitlines()
    ]
    assert " ".join(lines[3]) == "ja 4 50.0 0.0 0.0 0.0 0.0 25.0 en 2, unidentified 2"
    assert " ".join(lines[4]) == "pooled 44 37.5 50.0 12.5 50.0 50.0 13.8"
    scores = pl.read_parquet("s.parquet")
    promised = "id language condition gold answer correct response_language faithful joint truncated"
    assert " ".join(scores.columns[:10]) == promised and scores.height == 44


def test_the_rule_and_new_languages_are_options(run, tmp_path):
    (tmp_path / "new.yaml").write_text(
        "ko: {name: Korean, keyword: 정답, script: Hangul}\n"
        "it: {name: Italian, keyword: Risposta, script: Latin}",
        encoding="utf-8",
    )
    texts = ["정답은 8,000원입니다.", "Guadagna questa somma ogni anno. La risposta è 8.000."]
    pl.DataFrame({"id": 1, "language": ["ko", "it"], "gold": 8000, "response": texts}).write_ndjson("r.jsonl")
    for rule, joint in (("robust", [True, True]), ("paper", [True, False])):
        run(f"score r.jsonl --languages new.yaml --rule {rule} --out s.csv")
        assert pl.read_csv("s.csv")["joint"].to_list() == joint


def test_an_input_is_never_overwritten_and_names_stay_text(run):
    responses(GERMAN, 1, 2).with_columns(condition=pl.lit("=\x1b[2J")).write_csv("a.csv")
    with pytest.raises(InputError, match="among the inputs"):
        run("score x=a.csv --out ./a.csv")
    assert r"=\x1b[2J (" in run("score a.csv --out s.csv")
    assert pl.read_csv("s.csv")["condition"][0] == "'=␛[2J"


def pooled(text):
    """The last table's pooled row, by heading."""
    lines = text.splitlines()
    header = re.split(r"  +", [line for line in lines if line.startswith("language")][-1])
    return dict(zip(header, [line for line in lines if line.startswith("pooled")][-1].split(), strict=False))


def test_the_reading_faults(run):
    shutil.copytree(READERS / "faults", ".", dirs_exist_ok=True)
    text = run("score old_harness_logs")
    assert text.count("rule, percent") == 1 and pooled(text)["responses"] == "4"
    assert pooled(text)["accuracy"] == "50.0"
    assert pooled(run("score decomposed_accents.csv"))["joint"] == "100.0"
    assert "The text was lost when the file was saved" in run("score saved_as_question_marks.csv")
    with pytest.raises(InputError, match=r"stray_quotes\.tsv, line 2: a quote"):
        run("score stray_quotes.tsv")


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize(
    ("task", "gold", "answer"),
    [
        ("number", 2.125, "2,125"),
        ("choice", "B", "B"),
        ("text", ["=Rom", "Roma"], "Roma"),
        ("none", None, "da"),
    ],
)
def test_written_scores_read_back_as_they_were(run, suffix, task, gold, answer):
    texts = [GERMAN.format(answer), ENGLISH.format(answer), "", "<think>Let me think about this for a while"]
    rows = [
        {"id": n // 2, "seed": n, "language": "de", "condition": "-a", "gold": gold, "response": text}
        for n, text in enumerate(texts)
    ]
    Path("r.json").write_text(json.dumps(rows))
    first = run(f"score r.json --task {task} --rule paper --out s.{suffix}")
    second = run(f"score s.{suffix} --out again.{suffix}")
    assert second.endswith(first) and "taken as they are" in second and "paper rule" in second
    read = pl.read_parquet if suffix == "parquet" else pl.read_csv if suffix == "csv" else pl.read_ndjson
    assert read(f"again.{suffix}").equals(read(f"s.{suffix}"))
    with pytest.raises(InputError, match="different rules"):
        run(f"score s.{suffix} other=r.json --task {task}")


def test_scores_that_the_last_release_wrote_still_open(run):
    Path("s.csv").write_text(
        "id,language,condition,gold,answer,correct,response_language,faithful,joint,truncated,found_by,"
        "prose_share\n1,de,a,5.0,5.0,true,en,false,false,,phrase,0.0\n2,de,a,5.0,,false,de,true,false,,none,1.0"
    )
    text = run("score s.csv")
    assert "unrecorded rule" in text and "en 1" in text
    assert [pooled(text)[name] for name in ("accuracy", "fidelity", "joint")] == ["50.0", "50.0", "0.0"]


def test_likelihood_logs_have_no_fidelity_and_their_scores_read_back(run):
    first = run(f"score {READERS / 'faults' / 'harness_loglikelihood'} --correct-column acc --out s.csv")
    assert pooled(first) == {
        "language": "pooled",
        "responses": "4",
        "accuracy": "100.0",
        "truncation": "unknown",
    }
    assert run("score s.csv") == first


def test_samples_are_averaged_within_their_problem(run):
    right, wrong = responses(GERMAN, 1, 1), responses(GERMAN, 0, 2).tail(1)
    pl.concat([right, right, right, wrong]).write_csv("r.csv")
    text = run("score r.csv --samples")
    assert pooled(text)["accuracy"] == "50.0" and "samples (up to 3) are averaged" in text


def test_the_users_verdicts_count_only_when_named(run):
    responses(GERMAN, 4, 4).with_columns(correct=pl.col("id") == 0).write_csv("r.csv")
    assert pooled(run("score r.csv"))["accuracy"] == "100.0"
    assert pooled(run("score r.csv --correct-column correct"))["joint"] == "25.0"


def test_a_low_score_is_explained_by_the_logs_stop_strings(run):
    texts = ["Let me think about how many apples she has left.</think>"] * 3
    texts.append(f"Let me think about it for a while.</think>{GERMAN.format(7)}")
    arguments = {"gen_args_0": {"arg_0": "Frage<think>\n", "arg_1": {"until": ["\n\n"]}}}
    lines = (
        json.dumps({"doc_id": n, "doc": {}, "target": "7", "arguments": arguments, "resps": [[text]]})
        for n, text in enumerate(texts)
    )
    Path("samples_mgsm_de.jsonl").write_text("\n".join(lines))
    text = run("score .")
    assert pooled(text)["accuracy"] == "25.0" and pooled(text)["reasoning fidelity"] == "0.0"
    assert "en 4" in text and r"3 responses without a reply at one of its stop strings: '\n\n'" in text


def test_the_users_reasoning_marks(run):
    responses("<r>First I add up all of the apples that she has.</r>Es sind dann {} Äpfel.", 2, 2).write_csv(
        "r.csv"
    )
    assert pooled(run("score r.csv"))["fidelity"] == "0.0"
    assert pooled(run("score r.csv --reasoning-marks <r> </r>"))["joint"] == "100.0"


def test_open_prompts_have_line_fidelity_and_bare_letters_are_counted(run):
    german = "".join(
        f"Das ist ein langer deutscher Satz über die vielen {fruit} im Garten.\n"
        for fruit in ("Äpfel", "reifen Birnen", "Kirschen ganz hinten")
    )
    texts = [german, german + "This last line of the response is written in English."]
    pl.DataFrame({"id": [1, 2], "language": "de", "response": texts}).write_csv("open.csv")
    row = pooled(run("score open.csv --task none"))
    assert (row["fidelity"], row["line pass"]) == ("100.0", "50.0") and "accuracy" not in row
    pl.DataFrame({"id": [1, 2], "language": "de", "gold": "B", "response": ["B", "C"]}).write_csv("c.csv")
    row = pooled(run("score c.csv --task choice"))
    assert (row["accuracy"], row["bare"]) == ("50.0", "100.0")


def test_an_epoch_named_as_the_baseline_keeps_epochs_apart():
    loaded = load_scores([str(READERS / "logs" / "toy-epochs.eval")], baseline="toy (epoch 1)")
    assert set(loaded.scores["condition"]) == {"toy (epoch 1)", "toy (epoch 2)"}


@pytest.mark.parametrize("command", ["score", "compare"])
def test_help_names_the_required_columns(run, command):
    assert "needs the columns id, language, gold and response" in " ".join(run(f"{command} --help").split())


def test_real_folders_are_two_conditions_of_eleven_languages(shared_data):
    found = read_responses([str(shared_data / "responses" / "r1_distill_7b")])
    assert found.group_by("condition", maintain_order=True).agg(
        pl.len(), pl.col("language").n_unique()
    ).rows() == [
        ("baseline", 2750, 11),
        ("steering", 2750, 11),
    ]
    assert not {"correct", "faithful", "response_language"} & set(found.columns)
