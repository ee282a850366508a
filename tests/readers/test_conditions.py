"""Which rows are one condition, one problem, and samples of it."""

import json

import polars as pl
import pytest

from langspan import InputError
from langspan.readers.pairing import baseline_name, paired
from langspan.storage import write_rows
from reading import load_scores, read_responses

TABLE = "id,gold,response\n1,5,a\n"


def read_all(*paths, **options):
    return read_responses(paths, **options)


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("runs/{run}/{code}.csv", ["base", "tuned"]),
        ("runs/{run}_{code}.csv", ["base", "tuned"]),
        ("runs/{code}/{run}.csv", ["base", "tuned"]),
        ("runs/{run}/en_cot/{code}/mgsm_{code}.csv", ["base/en_cot/mgsm", "tuned/en_cot/mgsm"]),
    ],
)
def test_a_file_for_each_language_is_one_condition(write, pattern, names):
    for run in ("base", "tuned"):
        for code in ("en", "deu_Latn", "yor"):
            write(pattern.format(run=run, code=code), TABLE)
    responses = read_all("runs")
    found = sorted(responses.select("condition", "language").rows())
    assert found == [(name, code) for name in names for code in ("de", "en", "yo")]
    assert baseline_name(responses, "base") == names[0]


@pytest.mark.parametrize(
    "names", [["run.csv"], ["my_run.csv", "no_cot.csv"], ["it_model.csv", "base_model.csv"]]
)
def test_a_word_that_is_also_a_code_is_no_language(write, names):
    with pytest.raises(InputError, match="no language is recorded"):
        read_all(*(write(f"runs/{name}", TABLE) for name in names))


def test_tables_named_singly_keep_their_names(write):
    files = [write(f"base_{code}.csv", f"id,language,gold,response\n1,{code},5,a") for code in ("de", "sw")]
    assert read_all(*files)["condition"].to_list() == ["base_de", "base_sw"]
    assert read_all(".")["condition"].to_list() == ["base", "base"]


def test_a_folders_other_files_are_skipped_aloud_but_a_faulty_table_is_not(write, caplog):
    write("base/de.csv", TABLE)
    write("base/config.json", '{"model": "m"}')
    write("base/scores.csv", "id,language,correct,faithful\n1,de,1,1")
    write("base/.ipynb_checkpoints/de.csv", TABLE)
    assert read_all("base").select("condition", "language").rows() == [("base", "de")]
    assert "base/config.json, base/scores.csv" in caplog.text
    write("base/sw.csv", "id,response\n1,a")
    with pytest.raises(InputError, match=r"sw\.csv, line 1: no column 'gold'"):
        read_all("base")
    write("tuned/de.jsonl", '{"id": 1, "gold": 5, "response": "a"}\n{"id": 2, "gold": 5}')
    write("tuned/sw.csv", TABLE)
    with pytest.raises(InputError, match=r"de\.jsonl, line 2: no column 'response'"):
        read_all("tuned")


def test_ids_that_name_their_language_can_be_paired(read):
    rows = "id,language,gold,response\nde_7,de,1,a\n7-zh,zh,1,a\ntop-sw-7,sw,1,a\nid_id_7,id,1,a"
    assert read(rows, pair_by="id-without-language")["id"].to_list() == ["7", "7", "top-7", "id_7"]


def test_order_pairs_rows_within_each_language_and_condition(read, caplog):
    rows = "language,condition,gold,response\n"
    rows += "".join(f"{code},{arm},{gold},a\n" for gold in (5, 6) for arm in "ab" for code in ("de", "sw"))
    assert set(read(rows, pair_by="order").select("id", "gold").rows()) == {("0", 5), ("1", 6)}
    assert not caplog.text
    shifted = read(rows.replace("sw,b,5,a\n", ""), pair_by="order")
    assert "their numbers differ" in caplog.text and "differs between languages" in caplog.text
    with pytest.raises(InputError, match="not one problem"):
        paired(shifted, "a", common=True)


def test_parts_of_a_run_that_are_paired_by_order_are_refused_with_that_cause(write):
    head = "id,language,condition,gold,response\n"
    parts = write("first.csv", head + "1,de,a,5,x\n"), write("second.csv", head + "2,de,a,6,y\n")
    assert read_all(*parts)["id"].to_list() == ["1", "2"]
    with pytest.raises(InputError, match=r"(?s)Duplicates.*--pair-by order"):
        read_all(*parts, pair_by="order")


def test_repeated_ids_are_samples_only_with_a_seed_or_on_request(read):
    rows = "id,language,gold,response,draw\n1,de,5,first answer,7\n1,de,5,second answer,8\n"
    with pytest.raises(InputError, match=r"(?s)Duplicates.*differ in draw\..*--id-column draw,id.*--samples"):
        read(rows)
    assert read(rows, samples=True)["seed"].to_list() == [0, 1]
    seeded = rows.replace("draw", "seed")
    assert read(seeded).select("condition", "seed").rows() == [("t", 7), ("t", 8)]
    assert read(seeded, seeds="apart")["condition"].to_list() == ["t (seed 7)", "t (seed 8)"]
    with pytest.raises(InputError, match="not one problem"):
        read(rows + "1,de,6,c,9", samples=True)


def test_a_list_of_responses_is_a_problems_samples(read):
    row = {"id": 1, "language": "de", "response": ["a", "b"], "ok": [True, False]}
    responses = read(json.dumps(row), "t.jsonl", samples=True, columns={"correct": "ok"})
    assert responses.select("response", "correct", "seed").rows() == [("a", True, 0), ("b", False, 1)]


def test_conditions_pair_whatever_their_seeds(read):
    rows = "id,language,gold,response,condition,seed\n1,de,5,x,a,0\n1,de,5,x,b,1\n1,de,5,x,b,2\n"
    assert paired(read(rows), "a")[0].height == 3
    with pytest.raises(InputError, match="2 of 5 rows are unmatched"):
        paired(read(rows + "2,de,5,x,b,1\n2,de,5,x,b,2"), "a")


def test_a_studys_runs_and_seeds_are_never_pooled(tmp_path):
    def store(run, seed):
        rows = pl.DataFrame({"id": "1", "language": "de", "condition": ["native", "cue-en"], "gold": 3.0})
        rows = rows.with_columns(run=pl.lit(run), seed=seed, response=pl.lit("3"), truncated=False)
        write_rows(rows, tmp_path / f"{run}-{seed}.parquet", {})

    def names(**options):
        return read_all(str(tmp_path), **options)["condition"].to_list()[::2]

    store("greedy", 0)
    assert names() == ["native"]
    store("sampled", 0)
    store("sampled", 1)
    assert names() == ["greedy/native", "sampled/native (seed 0)", "sampled/native (seed 1)"]
    singly = read_all(*map(str, sorted(tmp_path.iterdir())))
    assert singly["condition"].to_list()[::2] == names()
    with pytest.raises(InputError, match=r"not a condition.*--seeds average.*--group-column run"):
        baseline_name(singly, "native")
    grouped = load_scores([str(tmp_path)], baseline="native", seeds="average", group_column="run").groups
    assert [(group.name, group.baseline) for group in grouped] == [
        ("greedy", "native"),
        ("sampled", "native"),
    ]
    assert names(seeds="average") == ["greedy/native", "sampled/native", "sampled/native"]
