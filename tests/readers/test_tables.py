import json
from pathlib import Path

import polars as pl
import pytest

from langspan import InputError
from langspan.readers import Layout, paired, read_languages, read_responses
from langspan.storage import write_rows

HEADER = "id,language,gold,response\n"
CLEAN = HEADER + '1,de,2125,"Erst; dann\n""mehr"", 2"\n2,zh,7.5,\n'
EXPECTED = [("1", "de", 2125, 'Erst; dann\n"mehr", 2'), ("2", "zh", 7.5, "")]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_and_read(content, name="t.csv", **layout):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_responses([name], Layout(**layout))

    return write_and_read


def essentials(frame):
    return frame.select("id", "language", "gold", "response").rows()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", CLEAN),
        (
            "t.csv",
            "\ufeffsep=;\r\nRun 3, final;;\r\n;;\r\nID; Language ;Gold;Response;\r\n1.0;DE;2,125;"
            '"Erst; dann\n""mehr"", 2";\r\n;;;;\r\n\r\n 2 ;zh-CN;7.5;;\r\n',
        ),
        (
            "t.tsv",
            ',\n\tresponse\tgold\tid\tlanguage\r0\t"Erst; dann\n""mehr"", 2"'
            "\t2 125\t1\tGerman\r1\t\t7,5\t2\tzh",
        ),
        ("t.csv", HEADER + '1, de, "2,125", "Erst; dann\n""mehr"", 2"\n\ufeff' + HEADER + "2,zh,7.5,\n"),
        (
            "t.jsonl",
            '\ufeff{"id":1,"language":"de","gold":"2,125","response":"Erst; dann\\n\\"mehr\\", 2"}\r\n\r\n'
            '{"response":null,"gold":7.5,"language":"zh_Hans","id":2.0,"more":"\u2028"}',
        ),
        (
            "t.json",
            json.dumps(
                [dict(zip(HEADER.strip().split(","), row, strict=True)) for row in EXPECTED], indent=1
            ),
        ),
    ],
)
def test_tables_as_people_save_them(read, name, content):
    responses = read(content, name)
    assert essentials(responses) == EXPECTED
    assert responses.select("condition", "truncated").unique().rows() == [("t", None)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", HEADER, "holds no responses"),
        (
            "t.csv",
            "Title\nid,language,gold,text\n1,de,1,a",
            "line 2: no column 'response'.*--response-column",
        ),
        ("t.csv", "id,language,gold,response,Gold\n1,de,1,a,2", "'gold' appears twice"),
        ("t.csv", CLEAN + "3,de,2,125,a\n", "line 5: 5 cells where the header has 4"),
        ("t.csv", CLEAN + "3,de,2,first\nsecond\n", "line 6: 1 cells"),
        ("t.csv", CLEAN + '3,de,2,"never closed\n4,de,2,a\n', "line 5: a quoted cell"),
        ("t.csv", CLEAN + "3,xx,2,a\n", "line 5: unknown language 'xx'"),
        ("t.csv", CLEAN + "3,de,,a\n", "line 5: the gold answer ''"),
        ("t.csv", CLEAN + ",de,1,a\n", "line 5: the id is empty"),
        ("t.csv", CLEAN + "1,DE,1,a\n", "(?s)Duplicates.*line 2 and t.csv, line 5"),
        ("t.csv", "id,language,gold,response,truncated\n1,de,1,a,maybe", "line 2: `truncated` must be"),
        ("t.csv", (HEADER + "1,de,1,Äpfel").encode("cp1252"), "--encoding"),
        ("t.csv", HEADER + "1,de,1," + "x" * 2_000_001, "line 2: the response has 2,000,001 characters"),
        ("t.jsonl", '{"id":1,"language":"de","gold":1,"response":"a"}\n{"id":', "line 2: not valid JSON"),
        (
            "t.jsonl",
            '{"id":1,"language":"de","gold":1,"response":["a"]}',
            "line 1: the response must be text",
        ),
        ("t.jsonl", "[1]", "line 1: expected an object"),
        ("t.parquet", "not parquet", "cannot be read as Parquet"),
        ("t.eval", "not a zip", "not a whole Inspect log"),
        ("t.xlsx", "", "cannot tell its format"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_fault_names_its_file_row_and_cause(read, name, content, message):
    with pytest.raises(InputError, match=message) as error:
        read(content, name)
    assert name in str(error.value)


@pytest.mark.parametrize(
    ("delimiter", "golds", "comma", "point"),
    [(";", ["2.125"], 2125, 2.125), ("\t", ["8.000"], 8000, 8), (";", ["2,125", "7,5"], 2.125, 2125)],
)
def test_an_ambiguous_gold_is_never_guessed(read, delimiter, golds, comma, point):
    rows = [HEADER.strip().split(","), *([str(n), "de", gold, "a"] for n, gold in enumerate(golds))]
    content = "\n".join(map(delimiter.join, rows))
    with pytest.raises(InputError, match=r"line 2.*--decimal-mark"):
        read(content)
    assert [read(content, decimal_mark=mark)["gold"][0] for mark in ",."] == [comma, point]


def test_options_describe_other_layouts(read):
    columns = {"id": "n", "gold": "target", "response": "output", "truncated": "finish"}
    content = "n,target,output,finish\n1,2,Äpfel,length\n2,2,b,stop\n".encode("utf-16")
    responses = read(content, columns=columns, language="de", encoding="utf-16", reasoning_open=True)
    assert essentials(responses)[0] == ("1", "de", 2, "Äpfel")
    assert responses.select("truncated", "reasoning_open").rows() == [(True, True), (False, True)]
    with pytest.raises(InputError, match="no column 'arm'"):
        read(CLEAN, columns={"condition": "arm"})


def test_odd_json_responses_are_kept(read):
    lines = (
        f'{{"id":{n},"language":"en","gold":1,"response":{r}}}'
        for n, r in enumerate(["18", "NaN", '"\\ud83d1"'])
    )
    assert read("\n".join(lines), "t.jsonl")["response"].to_list() == ["18", "", "?1"]


def test_a_studys_stored_responses(tmp_path):
    stored = pl.DataFrame({"id": "q1", "language": "de", "condition": ["baseline", "edited"], "gold": 3.0})
    stored = stored.with_columns(
        response=pl.lit("3"), truncated=True, reasoning_open=True, token_ids=pl.lit([1])
    )
    write_rows(stored, tmp_path / "run [1]" / "de.parquet", {})
    responses = read_responses([str(tmp_path)], Layout())
    assert responses.drop("source").equals(stored.drop("token_ids"))
    named = read_responses([f"old={tmp_path}", f"new={tmp_path}"], Layout())
    assert named["condition"].to_list() == ["old/baseline", "old/edited", "new/baseline", "new/edited"]


def test_files_without_conditions_are_named_by_what_tells_them_apart(tmp_path):
    paths = [tmp_path / name for name in ("a/out.csv", "b/out.csv", "b/other.csv", "b/x=y.csv", "b/last.csv")]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text(CLEAN)
    responses = read_responses([*map(str, paths[:-1]), f"mine={paths[-1]}"], Layout())
    assert responses["condition"].to_list()[::2] == ["a/out", "b/out", "other", "x=y", "mine"]


def test_unmatched_rows_are_named_and_left_out_only_on_request(read):
    rows = "id,language,gold,response,condition\n1,de,1,x,a\n2,de,1,x,a\n1,de,1,x,b\n1,fr,1,x,b\n"
    with pytest.raises(
        InputError, match=r"(?s)2 of 4 rows.*id '2', de \(t.csv, line 3\): not in 'b'.*--common"
    ):
        paired(read(rows), "a")
    kept, note = paired(read(rows), "a", common=True)
    assert kept["source"].to_list() == ["t.csv, line 2", "t.csv, line 4"]
    assert "2 of 4 rows" in note and "all of fr" in note
    with pytest.raises(InputError, match=r"not one problem.* 1 in t\.csv, line 3 and 5 in t\.csv, line 6"):
        paired(read(rows + "2,de,5,x,b\n"), "a", common=True)
    with pytest.raises(InputError, match="They are 'a', 'b'"):
        paired(read(rows), "c")


def test_a_language_file(tmp_path):
    path = tmp_path / "languages.yaml"
    path.write_text("study: mine\nnew_languages:\n  no: {name: Norwegian, keyword: Svar, script: Latin}\n")
    assert read_languages(path)["no"].keyword == "Svar"
    path.write_text("ko: {name: Korean, script: Hangul}\n")
    with pytest.raises(InputError, match=r"languages\.yaml: ko\.keyword: Field required"):
        read_languages(path)
