"""Corpora in the layouts that their authors publish."""

import json
from pathlib import Path

import polars as pl
import pytest

from langspan import InputError
from langspan.corpora import corpus_files, describe, load_corpus
from langspan.corpora.overlap import shared_problem

FAULTS = Path(__file__).with_name("faults")


def load(source, languages, task="number", **settings):
    count = describe(str(source), languages, 0, "first", answered=True, task=task, **settings).problems
    return load_corpus(str(source), languages, count, "first", answered=True, task=task, **settings)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return folder


@pytest.mark.parametrize(
    ("name", "task", "count", "question", "answer"),
    [
        ("json_per_language", "math", 4, "Was ist die Hälfte von 1?", r"\frac{1}{2}"),
        ("tsv_per_language", "choice", 4, "Was ist die Hälfte von 1?\nA. 1/2\nB. 9", "A"),
        ("squad", "text", 1, "Die Mühle steht in Arden.\n\nWo steht die Mühle?", ["Arden"]),
        (
            "premise",
            "choice",
            2,
            "Die Straße war nass.\n\nWas war die Ursache?\nA. Es hatte geregnet.\nB. Es war Montag.",
            "A",
        ),
    ],
)
def test_each_shape_loads(name, task, count, question, answer):
    german = load(FAULTS / f"corpus_{name}", ["en", "de"], task).filter(language="de")
    assert (german.height, *german.select("question", "answer").row(0)) == (count, question, answer)


def test_a_passage_counts_once_in_the_alignment_and_relates_its_problems():
    rows = load(FAULTS / "corpus_shared_passage", ["en", "es"], "text")
    assert rows.height == 26 and set(rows["related_to"]) == {"q0"}


def test_copa_with_the_users_own_names_for_its_columns():
    source, names = FAULTS / "corpus_premise", {"id": "idx", "answer": "label"}
    assert load(source, ["de"], "choice", columns=names).equals(load(source, ["de"], "choice"))
    own = load(source, ["de"], "choice", columns=names | {"question": "premise"})
    assert own["question"][0].startswith("Die Straße war nass.\nA. ")


def test_copa_is_not_read_as_numbers_nor_asked_in_english(tmp_path):
    with pytest.raises(InputError, match=r"numbers of options\. Set `task: choice`"):
        load(FAULTS / "corpus_premise", ["de"])
    write(tmp_path, {"yo.jsonl": (FAULTS / "corpus_premise" / "de.jsonl").read_text("utf-8")})
    with pytest.raises(InputError, match="only the word 'cause', and we cannot ask that in yo"):
        load(tmp_path, ["yo"], "choice")


def test_a_retyped_relation_is_still_one_and_a_lost_premise_is_told(tmp_path, caplog):
    text = (FAULTS / "corpus_premise" / "de.jsonl").read_text("utf-8").replace('"cause"', '" Effect."')
    write(tmp_path, {"de.jsonl": text.replace("Die Lampe ging aus.", "")})
    assert load(tmp_path, ["de"], "choice")["question"].str.contains("Was war die Folge").all()
    assert "1 of 2 problems have no passage" in caplog.text and "de.jsonl, line 2" in caplog.text


def test_a_label_in_place_of_the_question_is_refused_until_the_columns_are_named(tmp_path):
    rows = [{"story": f"Fall {n}.", "question": "why", "answer": n} for n in range(4)]
    with pytest.raises(
        InputError, match=r"only 1 different questions, such as 'why', .* 'story' is not read"
    ):
        load(write(tmp_path, {"de.json": rows}), ["de"])
    assert load(tmp_path, ["de"], columns={"question": "story"})["question"][3] == "Fall 3."
    rows = [{"question": "Was stimmt?", "A": f"Fall {n}.", "B": "Nichts.", "answer": "A"} for n in range(4)]
    assert load(write(tmp_path, {"de.json": rows}), ["de"], "choice")["question"].n_unique() == 4


QUESTIONS = {"en": ["Add 2 and 5.", "Halve 18."], "sw": ["Jumlisha 2 na 5.", "Nusu ya 18."]}
ANSWERS = [7, 9]


def lines(records):
    return "\n".join(map(json.dumps, records))


def msvamp(code):
    texts = zip(QUESTIONS["en"], QUESTIONS[code], ANSWERS, strict=True)
    return lines({"query": english, "m_query": own, "response": f"{n}.0"} for english, own, n in texts)


def records(code, answer=lambda n: {"answer": str(n)}):
    return [{"question": text} | answer(n) for text, n in zip(QUESTIONS[code], ANSWERS, strict=True)]


def tsv(code, header="question\tanswer\n"):
    return header + "".join(f"{row['question']}\t{row['answer']}\n" for row in records(code))


@pytest.mark.parametrize(
    ("names", "content"),
    [
        (("test_English.json", "test_Swahili.json"), msvamp),
        (("eng/test.tsv", "swa/test.tsv"), tsv),
        (("en.tsv", "sw.tsv"), lambda code: tsv(code, header="")),
        (("mgsm_en.tsv", "mgsm_sw.tsv"), lambda code: "Title\n\n" + tsv(code)),
        (("eng_Latn.csv", "swh_Latn.csv"), lambda code: tsv(code).replace("\t", ";")),
        (("a/eng_latn.json", "a/swh_latn.json"), lambda code: {"data": records(code)}),
        (("en.json", "sw.json"), lambda code: records(code, lambda n: {"answer": f"Rechne.\n#### {n}"})),
        (("en.json", "sw.json"), lambda code: records(code, lambda n: {"answer": None, "answer_number": n})),
        (("en.json", "sw.json"), lambda c: [r | {"gid": n, "lang": c} for n, r in enumerate(records(c))]),
    ],
)
def test_a_file_for_each_language_is_found_by_its_path(tmp_path, names, content):
    write(tmp_path, dict(zip(names, map(content, QUESTIONS), strict=True)) | {"info.json": "{}"})
    assert load(tmp_path, ["sw", "en"]).select("language", "id", "question", "answer").rows() == [
        (code, str(n), text, ANSWERS[n]) for code in ("sw", "en") for n, text in enumerate(QUESTIONS[code])
    ]


def test_of_a_data_sets_splits_the_test_is_read_unless_a_pattern_names_another(tmp_path):
    write(
        tmp_path, {f"{code}/{split}.tsv": "" for code in ("eng", "swa") for split in ("dev", "test", "val")}
    )
    assert corpus_files(str(tmp_path), ["sw"])[0] == [tmp_path / "swa/test.tsv"]
    assert corpus_files(f"{tmp_path}/*/dev.tsv", ["sw"])[0] == [tmp_path / "swa/dev.tsv"]
    (tmp_path / "swa/test.tsv").unlink()
    with pytest.raises(InputError, match=r"2 files in sw: swa/dev\.tsv, swa/val\.tsv\. .* pattern"):
        corpus_files(str(tmp_path), ["sw"])


def test_belebele_is_paired_by_its_link_and_number(tmp_path):
    rows = [
        {"link": "a", "question_number": n, "flores_passage": "P.", "question": f"{n}?", "mc_answer1": "x"}
        | {"mc_answer2": "y", "correct_answer_num": str(n)}
        for n in (1, 2)
    ]
    write(
        tmp_path, {"eng_Latn.jsonl": lines(rows), "zho_Hans.jsonl": lines(rows[::-1]), "zho_Hant.jsonl": ""}
    )
    found = load(tmp_path, ["en", "zh"], "choice").select("id", "answer", "related_to").rows()
    assert found == [("a/1", "A", "a/1"), ("a/2", "B", "a/1")] * 2


def test_real_xquad_and_xcopa(shared_data, caplog):
    xquad = load(shared_data / "xquad", ["en", "de", "es", "ar", "th", "zh"], "text")
    assert xquad.height == 6 * 1190 and xquad["related_to"].n_unique() == 240
    assert not caplog.text
    xcopa = load(shared_data / "xcopa", ["th", "id", "it", "sw", "tr", "zh"], "choice")
    assert xcopa.height == 6 * 500 and xcopa["answer"].value_counts()["count"].to_list() == [1500, 1500]
    assert (
        "test.th.jsonl: 250 of 500 problems now ask for the cause or the effect as the Chinese" in caplog.text
    )
    asked = xcopa.select("id", "language", asks=pl.col("question").str.extract(r"\n\n(.*)"))
    in_all_languages = asked.group_by("id").agg("asks")["asks"]
    assert in_all_languages.value_counts()["count"].to_list() == [250, 250]  # one cause, or one effect


PROBLEM = "Janet hat 16 Eier und isst davon jeden Morgen drei. Wie viele bleiben?"


@pytest.mark.parametrize(
    ("other", "is_shared"),
    [
        (PROBLEM.replace(" ", "  ").upper(), True),
        (f"Q: {PROBLEM}\nA:", True),
        (f"Löse die folgende Aufgabe.\n\n{PROBLEM}", True),
        (f"{PROBLEM}\nA. 13\nB. 19", True),
        (PROBLEM.replace("16", "１６"), True),
        (PROBLEM.replace("16", "1.6"), False),
        (PROBLEM.replace("bleiben", "isst sie"), False),
        ("Wie viele bleiben?", False),
    ],
)
def test_a_problem_is_known_however_it_is_typed(other, is_shared):
    for ours, theirs in ((PROBLEM, other), (other, PROBLEM)):
        assert bool(shared_problem({ours, "Was ist 1?"}, {theirs, "Was ist 2?"})) == is_shared
    assert shared_problem({"Q: 2 + 2?"}, {"2 +  2?"})
