import json
from pathlib import Path

import polars as pl
import pytest

from langspan import InputError
from langspan.corpora import describe, load_corpus, load_examples
from langspan.data import downloads
from langspan.data.languages import shipped_languages

EN = [{"id": i, "question": f"Add {100 + i} and {7 * i}.", "answer": 2125 + i} for i in range(20)]
DE = [row | {"question": row["question"].replace("Add", "Zähle")} for row in EN]


def jsonl(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def tsv(rows):
    return "".join(f"{row['question']}\t{row['answer']:,}\n" for row in rows)


def load(folder, german, name="de.jsonl", answered=True, english=EN):
    (folder / "en.jsonl").write_text(jsonl(english), encoding="utf-8")
    (folder / name).write_bytes(german if isinstance(german, bytes) else german.encode())
    return load_corpus(str(folder), ["en", "de"], 20, "first", answered=answered)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("de.jsonl", "\ufeff" + jsonl(DE).replace("\n", "\r\n\r\n")),
        ("de.jsonl", jsonl(DE[::-1])),
        (
            "de.jsonl",
            jsonl({"ID": str(r["id"]), "Question": r["question"], "answer": f"{r['answer']:,}"} for r in DE),
        ),
        ("mgsm_de.tsv", tsv(DE)),
        ("mgsm_de.tsv", "\ufeffquestion\tanswer\r\n" + tsv(DE).replace("\n", "\t\r\n") + "\t\r\n"),
        ("mgsm_de.tsv", "".join(f'"{row["question"]}"\t"{row["answer"]:,}"\n' for row in DE)),
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path, name, text):
    found = load(tmp_path, text, name).filter(language="de").select("id", "question", "answer").rows()
    assert found == [(str(row["id"]), row["question"], row["answer"]) for row in DE]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("de.jsonl", jsonl(DE[:5] + DE[6:]), r"en.jsonl, line 6: problem 5 is not in .*de.jsonl"),
        ("de.jsonl", jsonl([*DE, DE[3]]), "de.jsonl, line 21: the id 3 is in .*line 4 too"),
        ("de.jsonl", jsonl([DE[0] | {"answer": 1}, *DE[1:]]), "de.jsonl, line 1: the answer is 1, but 2125"),
        ("de.jsonl", jsonl([DE[0] | {"question": " "}]), "de.jsonl, line 1: the question is missing"),
        ("de.jsonl", jsonl([DE[0] | {"answer": "B"}]), "de.jsonl, line 1: .*`task: choice`"),
        ("de.jsonl", jsonl([DE[0] | {"answer": "viele"}]), "de.jsonl, line 1: the gold answer 'viele'"),
        ("de.jsonl", jsonl(DE[:2]) + "{'id': 2}", "de.jsonl, line 3: not valid JSON"),
        ("de.jsonl", jsonl(DE).encode("cp1252"), "de.jsonl is not UTF-8"),
        ("mgsm_de.tsv", tsv(DE[:5] + DE[6:]), "mgsm_de.tsv, line 6: the answer is 2131, but 2130"),
        ("mgsm_de.tsv", tsv(DE).replace("\t", ";"), "mgsm_de.tsv, line 1: expected a question, a tab"),
        ("fr.jsonl", jsonl(DE), r"no file in de, such as de.jsonl. It has en, fr"),
    ],
)
def test_a_fault_is_named_with_its_file_and_row(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text, name)


def test_a_shifted_file_without_answers_is_caught_by_its_numbers(tmp_path):
    records = [{"translated_prompt": row["question"]} for row in DE]
    assert load(tmp_path, json.dumps(records), "de.json", answered=False).height == 40
    with pytest.raises(InputError, match=r"de\.json, record 4: .* not aligned"):
        load(tmp_path, json.dumps(records[:3] + records[4:] + records[3:4]), "de.json", answered=False)


def test_worked_examples_in_python_are_parsed_and_never_run(tmp_path):
    (tmp_path / "de.jsonl").touch()
    source = "raise SystemExit\nMGSM_EXEMPLARS = {'de': {'1': {'q': 'Frage: ' 'x', 'a': 'y'}}}"
    (tmp_path / "exemplars.py").write_text(source)
    assert load_examples(str(tmp_path), ["de"]).rows() == [("de", "Frage: x", "y")]


@pytest.mark.parametrize(
    ("worked", "message"),
    [
        ([], "must look like"),
        ({"de": {"1": {"q": "x"}}}, r"de\.1\.a"),
        ({"de": {"1": {"q": "", "a": "y"}}}, r"de\.1\.q"),
        ({"de": {"1": {"q": "x", "a": "\ud83d"}}}, r"de\.1\.a"),
        ({"en": {"1": {"q": "x", "a": "y"}}}, "0 examples in de"),
    ],
)
def test_a_faulty_worked_example_is_named(tmp_path, worked, message):
    (tmp_path / "de.jsonl").touch()
    (tmp_path / "exemplars.json").write_text(json.dumps(worked))
    with pytest.raises(InputError, match=rf"exemplars\.json.*{message}"):
        load_examples(str(tmp_path), ["de"])


def test_real_mgsm_and_polymath_are_whole_and_aligned(shared_data):
    languages = list(shipped_languages())
    mgsm = load_corpus(str(shared_data / "mgsm"), languages, 250, "first", answered=True)
    assert mgsm.height == 2750 and mgsm.filter(answer=2125).height == 11
    assert mgsm.filter(language="es")["question"].str.contains('"').any()
    assert load_corpus(str(shared_data / "polymath"), languages, 375, "first", answered=False).height == 4125


FAULTS = Path(__file__).with_name("faults")


def test_an_ambiguous_gold_is_asked_about():
    arguments = (str(FAULTS / "corpus_ambiguous_gold"), ["en", "de"], 2, "first")
    with pytest.raises(
        InputError, match=r"en\.tsv, line 1: .*'8\.000' can be 8000 or 8; give `decimal_mark`"
    ):
        load_corpus(*arguments, answered=True)
    assert [load_corpus(*arguments, answered=True, decimal_mark=m)["answer"][0] for m in ",."] == [8000, 8]


def test_half_a_character_is_named_with_its_file_and_row():
    with pytest.raises(InputError, match=r"de\.jsonl, line 1: the question holds half of a character"):
        load_corpus(str(FAULTS / "corpus_lone_surrogate"), ["en", "de"], 1, "first", answered=True)


def table(folder, rows, name="t.jsonl"):
    frame, path = pl.DataFrame(rows), folder / name
    {".jsonl": frame.write_ndjson, ".csv": frame.write_csv, ".parquet": frame.write_parquet}[path.suffix](
        path
    )
    return str(path)


def facts(source, **settings):
    return describe(source, ["en", "de"], 0, "first", **settings)


BOTH = [row | {"language": "eng_Latn"} for row in EN] + [row | {"language": "German"} for row in DE[::-1]]


@pytest.mark.parametrize("name", ["t.jsonl", "t.csv", "t.parquet"])
def test_one_table_reads_as_a_folder_does(tmp_path, name):
    source = table(tmp_path, [*BOTH, EN[0] | {"language": "elvish"}], name)
    assert load_corpus(source, ["en", "de"], 20, "first", answered=True).equals(load(tmp_path, jsonl(DE)))
    assert facts(source, answered=True).label == "t"
    with pytest.raises(InputError, match="no row in sw; its languages are eng_Latn, German, elvish"):
        load_corpus(source, ["en", "sw"], 20, "first", answered=True)


def test_of_a_languages_variants_the_usual_one_is_used(tmp_path, caplog):
    rows = [{"id": 1, "lang": code, "question": code} for code in ("zho_Hant", "zho_Hans")]
    assert load_corpus(table(tmp_path, rows), ["zh"], 1, "first", answered=False)["question"][0] == "zho_Hans"
    assert "using zho_Hans" in caplog.text


def test_ids_that_differ_by_language_are_paired_on_request(tmp_path):
    rows = [
        r | {"id": f"top-{c}-{r['id']}", "language": c} for c, own in (("en", EN), ("de", DE)) for r in own
    ]
    arguments = (table(tmp_path, rows), ["en", "de"], 20, "first")
    with pytest.raises(InputError, match="No id is shared: `pair_by`"):
        load_corpus(*arguments, answered=True)
    for pair_by, last in (("id-without-language", "top-19"), ("order", "19")):
        assert load_corpus(*arguments, answered=True, pair_by=pair_by)["id"][-1] == last


@pytest.mark.parametrize(
    "record",
    [
        {"sample_id": "law/1", "option_a": "Bonn", "option_b": "Rom", "answer": "B"},
        {"question_id": 1, "option_0": "Bonn", "option_1": "Rom", "option_2": None, "answer": "B"},
        {"id": 1, "mc_answer1": "Bonn", "mc_answer2": "Rom", "correct_answer_num": "2"},
        {"id": 1, "choices": "['Bonn', 'Rom']", "answer": "b"},
        {"id": 1, "choices": {"text": ["Bonn", "Rom"], "label": ["A", "B"]}, "answer": "B"},
        {"id": 1, "options": ["Bonn", "Rom"], "answer": "Rom"},
    ],
)
def test_a_choice_problem_gets_its_options_and_a_letter(tmp_path, record):
    source = table(tmp_path, [{"language": "de", "question": "Wo?"} | record])
    rows = load_corpus(source, ["de"], 1, "first", answered=True, task="choice")
    assert rows.select("question", "answer").rows() == [("Wo?\nA. Bonn\nB. Rom", "B")]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"answer": "B"}, "has no options"),
        ({"question": "Ein Text.\n\nWo?", "options": None, "answer": "B"}, "must be a list"),
        ({"options": ["x", "y"], "answer": "C"}, "the answer is C, but the problem has 2 options"),
        ({"options": ["x", "y"], "answer": 1}, "option B or A; give `first_option`"),
    ],
)
def test_a_faulty_choice_problem_is_named(tmp_path, record, message):
    source = table(tmp_path, [{"id": 1, "language": "de", "question": "Wo?"} | record])
    with pytest.raises(InputError, match=f"line 1: .*{message}"):
        load_corpus(source, ["de"], 1, "first", answered=True, task="choice")


def test_text_answers_differ_by_language_and_follow_their_passage(tmp_path):
    rows = [
        {"id": 1, "language": code, "context": f"In {city}.", "q": "?", "answers": {"text": [city, "Roma"]}}
        for code, city in (("en", "Rome"), ("de", "Rom"))
    ]
    settings = {"answered": True, "task": "text", "columns": {"question": "q"}}
    found = load_corpus(table(tmp_path, rows), ["en", "de"], 1, "first", **settings)
    assert found.select("question", "answer").rows() == [
        ("In Rome.\n\n?", ["Rome", "Roma"]),
        ("In Rom.\n\n?", ["Rom", "Roma"]),
    ]


def test_a_corpus_without_answers_serves_where_none_are_scored(tmp_path):
    source = table(tmp_path, pl.DataFrame(BOTH).drop("answer"))
    unscored = facts(source, answered=False, role="eval")
    assert unscored.problems == 20 and unscored.rows["answer"].is_null().all()
    assert facts(source, answered=True, task="none").problems == 20
    with pytest.raises(InputError, match="line 1: `answer` is missing"):
        facts(source, answered=True)


@pytest.mark.parametrize(("source", "problems"), [("math", 7500), ("polymath", 375)])
def test_so_does_a_download_without_answers(tmp_path, monkeypatch, source, problems):
    monkeypatch.chdir(tmp_path)
    assert facts(source, answered=False).problems == problems
    assert facts(source, answered=True, task="none").problems == problems
    with pytest.raises(InputError, match=f"{source} has no answers"):
        facts(source, answered=True)


def test_a_split_is_whole_disjoint_and_keeps_a_passage_on_one_side(tmp_path):
    rows = [row | {"context": f"{row['language']} passage {row['id'] // 2}"} for row in BOTH]

    def ids(source, role, languages):
        settings = {"answered": role == "eval", "task": "text", "split": 0.3}
        found = load_corpus(source, languages, facts(source, **settings).problems, "first", **settings)
        return set(map(int, found["id"]))

    fit, answered = (ids(table(tmp_path, rows), role, ["en", "de"]) for role in ("fit", "eval"))
    assert len(fit) == 6 and fit | answered == set(range(20)) and not fit & answered
    assert fit == {n ^ 1 for n in fit} == ids(table(tmp_path, rows[::-1]), "fit", ["de"])
    assert [facts("mgsm", answered=answered, split=0.2).problems for answered in (False, True)] == [50, 200]
    with pytest.raises(InputError, match="none of the 20 problems"):
        facts(table(tmp_path, rows), answered=True, split=0.01)


def test_an_empty_question_in_pinned_math_drops_its_problem_everywhere(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(downloads, "verify", lambda *_: None)
    (folder := Path("resources/downloads/math")).mkdir(parents=True)
    for code, gaps in (("en", {}), ("de", {3: " ", 7499: None})):
        records = [{"translated_prompt": gaps.get(n, f"{code} {n}")} for n in range(7500)]
        (folder / f"{code}.json").write_text(json.dumps(records))
    rows = load_corpus("math", ["en", "de"], facts("math", answered=False).problems, "first", answered=False)
    assert rows.height == 2 * 7498 and not {"3", "7499"} & set(rows["id"])
    assert "Dropping 2" in caplog.text and "de.json, record 4" in caplog.text
    with pytest.raises(InputError, match=r"de\.json, record 4: the question is missing"):
        load_corpus(str(folder), ["en", "de"], 10, "first", answered=False)
