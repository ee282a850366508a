import csv
import gzip
import io
import json

import polars as pl
import pytest
import xlsxwriter

from langspan import InputError
from langspan.readers.options import Options
from langspan.readers.pairing import baseline_name, paired
from langspan.storage import write_rows
from reading import read_responses

HEADER = "id,language,gold,response\n"
CLEAN = HEADER + '1,de,2125,"Erst; dann\n""mehr"", 2"\n2,zh,7.5,\n'
STRAY = HEADER + '1,en,5,"one\n2,en,6,two\n3,de,7.5,three"\n4,en,8,four\n'
EXPECTED = [("1", "de", 2125, 'Erst; dann\n"mehr", 2'), ("2", "zh", 7.5, "")]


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
                {
                    "model": "m",
                    "rows": [dict(zip(HEADER.strip().split(","), row, strict=True)) for row in EXPECTED],
                }
            ),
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
        ("t.xlsx", "not a workbook", "cannot be read as a workbook"),
        ("t.csv.gz", CLEAN, "cannot be read: Not a gzipped file"),
        ("t.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cannot be read"),
        ("t.docx", "", "cannot tell its format"),
        ("t.csv", "id,gold,response\n1,1,a", "line 2: no language is recorded.*--language-column"),
        ("t.csv", "language,gold,response\nde,1,a", "no column 'id'.*--pair-by order"),
        ("t.csv", "id,language,response\n1,de,a", "no column 'gold'.*--task none"),
        ("t.csv", CLEAN + "3,de,B,a\n", "line 5: .*--task choice"),
        ("t.csv", CLEAN + "3,de,\\sqrt2,a\n", "line 5: .*--task math"),
        ("t.csv", CLEAN + "3,de,Paris,a\n", "line 5: .*--task text"),
        ("t.tsv", STRAY.replace(",", "\t"), r'line 2: a quote \("\) opens a cell that ends only on line 4'),
        ("t.csv", STRAY.replace("two", "two, or so"), r'line 2: a quote \("\) opens'),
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
    assert read(CLEAN, columns={"condition": "language"})["condition"].to_list() == ["de", "zh"]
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
    responses = read_responses([str(tmp_path)])
    assert responses.drop("source", "task").equals(stored.drop("token_ids"))
    named = read_responses([f"old={tmp_path}", f"new={tmp_path}"])
    assert named["condition"].to_list() == ["old/baseline", "old/edited", "new/baseline", "new/edited"]


def test_files_without_conditions_are_named_by_what_tells_them_apart(tmp_path):
    paths = [tmp_path / name for name in ("a/out.csv", "b/out.csv", "b/other.csv", "b/x=y.csv", "b/last.csv")]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text(CLEAN)
    responses = read_responses([*map(str, paths[:-1]), f"mine={paths[-1]}"])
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
        baseline_name(read(rows), "c")


def test_a_language_file(tmp_path):
    path = tmp_path / "languages.yaml"
    path.write_text("study: mine\nnew_languages:\n  no: {name: Norwegian, keyword: Svar, script: Latin}\n")
    assert Options(languages=path).known_languages["no"].keyword == "Svar"
    path.write_text("ko: {name: Korean, script: Hangul}\n")
    with pytest.raises(InputError, match=r"languages\.yaml: ko\.keyword: Field required"):
        _ = Options(languages=path).known_languages


@pytest.mark.parametrize("name", ["t.csv.gz", "t.jsonl.gz", "t.parquet.gz"])
def test_a_gzipped_table_reads_as_the_plain_one(read, name):
    frame, plain = pl.DataFrame(EXPECTED, HEADER.strip().split(","), orient="row"), io.BytesIO()
    {"csv": frame.write_csv, "jsonl": frame.write_ndjson, "parquet": frame.write_parquet}[name[2:-3]](plain)
    responses = read(gzip.compress(plain.getvalue()), name)
    assert essentials(responses) == EXPECTED and set(responses["condition"]) == {"t"}


def workbook(sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return file.getvalue()


def test_a_workbook_with_a_title_gaps_and_other_sheets(read, caplog):
    header = HEADER.strip().split(",")
    rows = [
        [],
        ["Run 3"],
        [],
        header,
        [1, *EXPECTED[0][1:]],
        [],
        [2, "zh", 7.5],
        [3, "de", 2.125, "x" * 32_767],
    ]
    responses = read(workbook({"notes": [["Read me"]], "all": rows, "blank": []}), "t.xlsx", decimal_mark=",")
    assert essentials(responses)[:2] == EXPECTED and responses["gold"][2] == 2.125
    assert responses.select("condition", "source").row(1) == ("t", "t.xlsx, sheet 'all', row 7")
    assert "Skipping the sheet 'notes'" in caplog.text and "1 cells have 32767 characters" in caplog.text


def test_sheets_are_languages_or_conditions(read):
    rows = [["id", "gold", "response"], [1, 5, "a"]]
    assert read(workbook({"de": rows, "sw": rows}), "t.xlsx").select("condition", "language").rows() == [
        ("t", "de"),
        ("t", "sw"),
    ]
    responses = read(workbook({"base": rows, "tuned": rows}), "t.xlsx", language="de")
    assert responses["condition"].to_list() == ["base", "tuned"]


def test_prose_with_commas_and_line_breaks_is_no_stray_quote(read):
    text = "Erst 1, 2, 3, dann\n4, 5, 6, und dann\n7,8,9,10"
    assert read(f'{HEADER}1,de,5,"{text}"')["response"].to_list() == [text]


def test_dotted_and_joined_columns(read):
    lines = (
        json.dumps({"meta": {"set": s, "n": 1}, "a.b": 5, "out": [{"text": "x", "why": why}] if why else []})
        for s, why in (("p", "length"), ("q", None))
    )
    columns = {"id": "meta.set, meta.n", "gold": "a.b", "response": "out[0].text", "truncated": "out.0.why"}
    responses = read(content := "\n".join(lines), "t.jsonl", columns=columns, language="de")
    assert responses.select("id", "gold", "response", "truncated").rows() == [
        ("p/1", 5, "x", True),
        ("q/1", 5, "", None),
    ]
    with pytest.raises(InputError, match=r"no column 'out\.0\.txt' in any row"):
        read(content, "t.jsonl", columns=columns | {"response": "out.0.txt"}, language="de")


def test_optional_columns_are_read_and_a_files_own_labels_are_not(read, caplog):
    header = (
        "doc_id,language,target,completion,reasoning_content,Finish Reason,response_language,correct,faithful"
    )
    responses = read(f"{header}\n1,de,5,a,hm,MAX_TOKENS,en,1,1\n2,de,5,b,,stop,,1,1\n3,de,5,c,,abort,,1,1")
    assert responses.select("reasoning", "truncated", "response_language").rows() == [
        ("hm", True, "en"),
        (None, False, None),
        (None, None, None),
    ]
    assert not {"correct", "faithful"} & set(responses.columns)
    assert "`doc_id` as id, `target` as gold" in caplog.text and "replaces our identification" in caplog.text


def test_verdicts_need_no_gold_and_must_be_right_or_wrong(read):
    content = "id,language,response,ok\n1,de,a,1.0\n2,de,a,FALSE\n"
    assert read(content, columns={"correct": "ok"})["correct"].to_list() == [True, False]
    for value in ("0.67", ""):
        with pytest.raises(InputError, match="line 4: the verdict"):
            read(f"{content}3,de,a,{value}", columns={"correct": "ok"})
    with pytest.raises(InputError, match="--correct-range needs --correct-column"):
        read(CLEAN, task="number", correct_range="1,5")


@pytest.mark.parametrize(
    ("task", "golds", "expected"),
    [
        ("number", ["２１２５．５", "$1,000"], [2125.5, 1000]),
        ("choice", ["b", "(C)", "Ｄ"], ["B", "C", "D"]),
        ("choice", [0, 3], ["A", "D"]),
        ("choice", ["4", "1", "3", "2"], ["D", "A", "C", "B"]),
        ("math", ["\\frac12", 3.0, "[1, 2]"], ["\\frac12", "3", "[1, 2]"]),
        ("text", ["a", ["a", "b"], '["a", "b"]', "['a' 'b']"], [["a"], *[["a", "b"]] * 3]),
        (
            "text",
            [{"text": ["a"], "answer_start": [3]}, [{"text": "a", "aliases": ["b"]}]],
            [["a"], ["a", "b"]],
        ),
        ("none", ["anything", None], [None, None]),
    ],
)
def test_each_tasks_golds(read, task, golds, expected):
    rows = [{"id": n, "language": "de", "gold": gold, "response": "a"} for n, gold in enumerate(golds)]
    assert read(json.dumps(rows), "t.json", task=task)["gold"].to_list() == expected


def test_a_long_cell_is_read_and_the_callers_limit_on_cells_stays(read):
    limit = csv.field_size_limit()
    assert len(read(f"{HEADER}1,de,2,{'a' * 200_000}")["response"][0]) == 200_000
    with pytest.raises(InputError, match="quote"):
        read(STRAY)
    assert csv.field_size_limit() == limit


def test_an_options_number_is_never_guessed(read):
    with pytest.raises(InputError, match=r"2.* can be option C or B; give --first-option"):
        read(HEADER + "1,de,2,a", task="choice")
    assert [read(HEADER + "1,de,2,a", task="choice", first_option=n)["gold"][0] for n in (0, 1)] == ["C", "B"]


@pytest.mark.parametrize(
    ("text", "damaged"),
    [
        ("答案是一共有五个苹果，即5。".encode("ascii", "replace").decode(), True),
        ("Ответ: у неё осталось 5 яблок".encode("ascii", "replace").decode(), True),
        ("Die Größe der Bäume beträgt fünf Meter.".encode("ascii", "replace").decode(), True),
        ("Die Größe ist 5.".encode().decode("cp1252"), True),
        ("Wie viele Äpfel??? Wirklich? Es sind fünf, „à la carte“.", False),
        ("What? Why? How many??? The answer is 5.", False),
    ],
)
def test_text_lost_in_saving_is_noticed(read, caplog, text, damaged):
    assert read(f'{HEADER}1,de,5,"{text}"')["response"][0] == text
    assert ("lost when the file was saved" in caplog.text) == damaged


def test_a_finish_reason_that_we_do_not_know_is_named(read, caplog):
    responses = read("id,language,gold,response,finish_reason\n1,de,5,a,length\n2,de,5,b,abort\n3,de,5,c,\n")
    assert responses["truncated"].to_list() == [True, None, None]
    assert "truncation is unknown where the finish reason is 'abort'" in caplog.text
