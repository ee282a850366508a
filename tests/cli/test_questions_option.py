import shutil
from pathlib import Path

import polars as pl
import pytest

from langspan import InputError
from reading import load_scores

CORPUS = str(Path(__file__).parents[1] / "data" / "faults" / "corpus_tsv_per_language")
GRANITE = Path(__file__).parents[2] / "resources" / "examples" / "granite" / "conditions.parquet"
pytestmark = pytest.mark.usefixtures("run")  # for its folder


def scores(questions, ids=(0, 1), gold="A", **options):
    rows = {"id": ids, "language": "de", "gold": gold, "response": "Das ist 1/2.", "set": "halves"}
    pl.DataFrame(rows).write_csv("r.csv")
    loaded = load_scores(["r.csv"], task="choice", questions=questions, **options)
    return loaded.scores.select("question", "answer").rows(), loaded.notes


@pytest.mark.parametrize("name", ["", "halves="])
def test_a_corpus_gives_the_questions_and_with_them_the_options(name):
    rows, notes = scores([name + CORPUS], ids=(0, 77), group_column="set")
    assert rows == [("Was ist die Hälfte von 1?\nA. 1/2\nB. 9", "A"), (None, None)]
    assert f"{CORPUS} has no question for 1 of 2 responses, such as id '77' in de." in notes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"questions": [CORPUS], "gold": "B"}, "2 of 2 problems have another gold answer.*another corpus"),
        ({"questions": [CORPUS], "ids": ("a", "b")}, "no id of the responses, such as 'a'"),
        ({"questions": ["nowhere"]}, "--questions: nowhere is not a folder"),
        ({"questions": [f"thirds={CORPUS}"], "group_column": "set"}, "no group is called 'thirds'"),
    ],
)
def test_another_corpus_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        scores(**arguments)


def test_mgsm_by_name_for_the_shipped_responses(shared_data):
    shutil.copytree(shared_data / "mgsm", "resources/downloads/mgsm")
    pl.read_parquet(GRANITE).filter(pl.col("id").cast(int) == 1).write_parquet("one.parquet")
    rows = load_scores(["one.parquet"], questions=["mgsm"], baseline="native").scores
    assert rows["question"].n_unique() == 5 and "2 Knäuel" in rows.filter(language="de")["question"][0]
