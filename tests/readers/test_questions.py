import json
from pathlib import Path

import polars as pl
import pytest

from langspan import InputError
from langspan.readers.pairing import paired
from langspan.storage import read_rows, read_stamp, write_rows
from reading import read_responses
from workflow.tiny_study import unpack_release

TESTS = Path(__file__).parents[1]
LOGS = TESTS / "readers" / "logs"
USUAL = {"language": "de", "gold": "A", "response": "A"}


def lines(*rows):
    return "\n".join(json.dumps({"id": n} | USUAL | row) for n, row in enumerate(rows))


@pytest.mark.parametrize(
    ("row", "question"),
    [
        ({"question": "Wer?"}, "Wer?"),
        ({"problem": "Wer?", "choices": ["er", "sie"]}, "Wer?\nA. er\nB. sie"),
        ({"question": "Wer?", "context": "Er kam.", "A": "er", "B": "sie"}, "Er kam.\n\nWer?\nA. er\nB. sie"),
        ({"question": "Wer?\n(A) er\n(B) sie", "options": ["er", "sie"]}, "Wer?\n(A) er\n(B) sie"),
        ({"question": "Wer?", "choices": [{"message": "A"}]}, "Wer?"),
        ({"prompt": [{"role": "system", "content": "Kurz."}, {"role": "user", "content": "Wer?"}]}, "Wer?"),
        ({"prompt": '[{"role": "user", "content": [{"type": "text", "text": "Wer?"}]}]'}, "Wer?"),
    ],
)
def test_a_tables_question_is_whole(read, row, question):
    assert read(lines(row), "t.jsonl", task="choice")["question"].to_list() == [question]


@pytest.mark.parametrize("options", ["", "\nA. ja\nB. nein"])
def test_a_prompt_loses_what_all_of_its_condition_share_but_not_its_options(read, options):
    questions = [f"Ist {n} gerade?{options}" for n in range(5)]
    prompts = {"shots": "Ist 8 gerade?\nJa.\n\n{}\nAntwort:", "told": "{}\nAnswer in German.\nA:"}
    rows = [
        {"id": n, "condition": name, "prompt": prompt.format(question)}
        for name, prompt in prompts.items()
        for n, question in enumerate(questions)
    ]
    assert read(lines(*rows), "t.jsonl", task="choice")["question"].to_list() == questions * 2


def test_logs_give_their_questions():
    harness = read_responses(list(map(str, sorted(LOGS.glob("samples_*")))))
    inspect = read_responses([str(LOGS / "toy.eval")]).sort("language", "id")
    assert harness["question"][0] == "Was kosten 4 Räder zu 2000 Euro?"
    assert harness["question"].equals(inspect["question"])


def test_the_table_of_golds_gives_its_questions(read, write):
    golds = Path(write("golds.csv", "id,answer,question\n1,5,Wie viele?"))
    assert read("id,language,response\n1,de,5", golds=golds)["question"].to_list() == ["Wie viele?"]


def test_a_studys_responses_take_their_questions_from_its_corpus(tmp_path):
    unpack_release(1, tmp_path)
    results = tmp_path / "results" / "old"
    responses = read_responses([str(results / "responses" / "grid")])
    corpus = pl.read_parquet(results / "corpora" / "eval.parquet").select("id", "language", "question")
    assert set(responses.select(corpus.columns).rows()) <= set(corpus.rows())
    (results / "corpora" / "eval.parquet").unlink()
    assert "question" not in read_responses([str(results / "responses" / "grid")]).columns


def test_a_studys_responses_take_todays_golds_and_its_stale_scores_are_refused(tmp_path):
    unpack_release(2, tmp_path)
    results = tmp_path / "results" / "old"
    family, scores = str(results / "responses" / "conditions"), str(min(results.glob("scores/*/*.parquet")))
    before = read_responses([family])["gold"]
    assert read_responses([scores]).height
    corpus = results / "corpora" / "eval.parquet"
    corrected = read_rows(corpus).with_columns(pl.col("answer") + 1)
    write_rows(corrected, corpus, read_stamp(corpus)["made_by"])
    assert read_responses([family])["gold"].equals(before + 1)
    with pytest.raises(InputError, match="corrected after it was scored"):
        read_responses([scores])


def conditions(read, first, second, column="question"):
    rows = [
        {"id": n, "condition": name, column: question}
        for name, questions in (("a", first), ("b", second))
        for n, question in enumerate(questions)
    ]
    return read(lines(*rows), "t.jsonl", task="none")


def test_one_id_with_different_questions_is_told(read, caplog):
    paired(conditions(read, ["Wer kam?", "Wo ist 2?"], ["Q:  wer kam", "Wo ist ２?\nAntwort:"]), "a")
    assert not caplog.text
    paired(conditions(read, ["Wer kam?", "Wo ist 2?"], ["Wer kam?", "Wo ist 3?"]), "a")
    assert "1 ids have different questions" in caplog.text and "'Wo ist 3?' in t.jsonl, line 4" in caplog.text


@pytest.mark.parametrize("column", ["question", "prompt"])
def test_conditions_in_different_orders_are_not_paired(read, column):
    with pytest.raises(InputError, match=r"Id '0' in de is not one problem.*'Wo\?', has the id '1'"):
        paired(conditions(read, ["Wer?", "Wo?"], ["Wo?", "Wer?"], column), "a")
    paired(conditions(read, ["Wer?", "Wer?"], ["Wer?", "Wer?"], column), "a")


def test_every_reading_tells_of_a_corpus_that_lacks_passages(read, write, caplog):
    corpus = write("corpus.jsonl", lines({"question": "Wer?", "context": "Er kam."}, {"question": "Wo?"}))
    for _ in range(2):
        caplog.clear()
        read(lines({}, {}), "t.jsonl", task="text", questions=[corpus])
        assert "1 of 2 problems have no passage" in caplog.text
