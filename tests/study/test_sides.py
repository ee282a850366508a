"""Held out means held out: a problem's side, and the verdict on problems that were seen before."""

import html
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
import yaml
from typer.testing import CliRunner

from langspan import InputError
from langspan.bookkeeping.planned import PlannedInputs
from langspan.bookkeeping.upkeep import copy_outputs_to_store
from langspan.cli import app
from langspan.config import load_study, read_config
from langspan.data.prompts import problem_ids
from langspan.methods.choice import Choice
from langspan.methods.experiment import methods
from langspan.methods.history import read_history
from langspan.methods.looks import arm_names, note_shown, with_history
from langspan.methods.sides import split_numbers
from langspan.presentation.finding import confirmation_sentence
from langspan.storage import write_text
from workflow.tiny_study import shards, unpack_release

MODELS = {"m": {"path": "org/model", "shape": {"layers": 4, "width": 8, "parameters": 1000}}}
IDS = {"numbers": str, "names": "q{}".format, "none": None}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def config(
    numbers,
    ids=str,
    per_passage=0,
    words="Add {} and 1.",
    offset=1,
    codes=("en", "de"),
    answer="{1}",
    **methods,
):
    """A study whose corpus has these problems. Each one's number is in its question."""
    Path("quiz").mkdir(exist_ok=True)
    for code in codes:
        rows = [
            {"question": f"{code} {words.format(n)}", "answer": answer.format(code, n + offset)}
            | ({"id": ids(n)} if ids else {})
            | ({"context": f"Passage {n // per_passage}."} if per_passage else {})
            for n in numbers
        ]
        Path("quiz", f"{code}.json").write_text(json.dumps(rows))
    return {
        "study": "s",
        "languages": list(codes),
        "corpora": {"eval": {"source": "quiz", "task": "text"}},
        "models": MODELS,
        "methods": {"arms": {"a": {"system": "Hi."}}} | methods,
    }


def held_out(numbers, **settings):
    return {numbers[n] for n in load_study(config(numbers, **settings)).sides["held_out"]}


def planned(study):
    inputs = PlannedInputs(study, study.results)
    inputs.record = lambda _: {"revision": "r"}
    return inputs


def verdict(numbers, winner="a", **settings):
    """The sentence and `seen` of a run in which only the winner is ever right."""
    study = load_study(config(numbers, **settings))
    inputs, block = planned(study), study.methods
    corpus, right = inputs.rows("eval"), pl.col("condition") == winner
    scores = corpus.select("id", "language").join(
        pl.DataFrame({"condition": ["baseline", "a", "b"]}), how="cross"
    )
    scores = scores.with_columns(correct=right, faithful=True, joint=right, truncated=False)
    ids = (problem_ids(corpus, own) for own in study.sides.values())
    tested = Choice(scores).outcome(*ids, [[name, name, None] for name in "ab"]).confirmation
    row = with_history(tested, methods(study).groups, inputs, study.sides, block.held_out, block.seed)
    return confirmation_sentence(row), row["seen"].item()


@pytest.mark.parametrize(("ids", "moved"), [("numbers", 0), ("names", 1)])
def test_a_side_goes_by_the_id_and_not_by_the_row(ids, moved):
    whole = held_out(range(160), ids=IDS[ids])
    assert len(whole) == 80 and held_out(range(160)[::-1], ids=IDS[ids]) == whole
    assert len(held_out(range(1, 160), ids=IDS[ids]) ^ whole - {0}) <= moved
    assert len(held_out(range(160), ids=IDS[ids], seed=1) ^ whole) > 40


@pytest.mark.parametrize(("share", "seed"), [(0.5, 0), (0.3, 2), (0.8, 1)])
def test_ids_that_are_the_rows_numbers_are_split_as_in_release_2db2b66(share, seed):
    study = load_study(config(range(50), held_out=share, seed=seed))
    assert study.sides == split_numbers(50, share, seed)


@pytest.mark.parametrize("ids", IDS)
def test_a_passage_stays_on_one_side_and_takes_its_later_questions_there(ids):
    first = [n for n in range(80) if n % 4]
    held = held_out(first, ids=IDS[ids], per_passage=4)
    assert len(held) == 30 and len({n // 4 for n in held}) == 10
    verdict(first, ids=IDS[ids], per_passage=4)
    assert held_out(range(80), ids=IDS[ids], per_passage=4, seed=5) == held | {n - n % 4 for n in held}


def test_ids_with_gaps_get_their_share():
    assert {len(held_out([n * n for n in range(12)], seed=seed)) for seed in range(4)} == {6}


@pytest.mark.parametrize(("share", "message"), [(0.01, "leaves none to confirm"), (1, "less than 1")])
def test_an_impossible_split_is_refused(share, message):
    with pytest.raises(InputError, match=rf"methods\.held_out: .*{message}"):
        load_study(config(range(8), ids=IDS["names"], held_out=share))


def test_a_corpus_of_one_passage_cannot_be_split():
    with pytest.raises(InputError, match=r"methods\.held_out: .* those of one passage stay together"):
        held_out(range(8), per_passage=8)


@pytest.mark.parametrize("ids", IDS)
def test_a_study_keeps_its_sides_whatever_is_edited(ids):
    first = held_out(range(40), ids=IDS[ids])
    before = load_study(config(range(40), ids=IDS[ids])).sides
    verdict(range(40), ids=IDS[ids])
    assert load_study(config(range(40), ids=IDS[ids], seed=9, held_out=0.2)).sides == before
    assert held_out(range(1, 40), ids=IDS[ids]) == first - {0}
    assert held_out(range(40), ids=IDS[ids], words="Please add 1 to {}.", seed=9) == first
    grown = held_out([*range(40, 80), *range(40)], ids=IDS[ids])
    assert grown & set(range(40)) == first and 38 <= len(grown) <= 42


def test_a_verdict_on_problems_that_were_seen_before_says_so():
    first, seen = verdict(range(40))
    assert first.startswith("Confirmed: a won") and seen == 0
    recorded = Path("results/s/history.json").read_bytes()
    assert verdict(range(40)) == (first, 0) and Path("results/s/history.json").read_bytes() == recorded
    reseeded, seen = verdict(range(40), seed=1)
    assert reseeded.startswith(f"{first} Problems that were seen before keep the sides") and seen == 0
    second, seen = verdict(range(60), winner="b")
    assert second.startswith("Not a fresh test. Confirmed: b won") and seen == 20
    assert "20 of these 30 held-out problems were seen before, in 1 other test (a changed joint" in second
    assert verdict(range(40))[1] == 20  # to go back does not undo the second look
    assert verdict(range(60), winner="baseline")[1] == 0  # nothing is tested


def test_another_corpus_with_the_same_ids_is_new():
    verdict(range(40))
    assert verdict(range(40), winner="b", words="Take 3 from {}.", offset=-3)[1] == 0


def test_problems_that_turn_out_to_share_a_passage_keep_their_sides_and_the_verdict_says_so():
    verdict(range(40))
    sentence, seen = verdict(range(40), per_passage=4)
    assert seen == 20 and "share a passage with one that is" in sentence


def as_release_89e9d70_kept_it():
    history = json.loads(Path("results/s/history.json").read_bytes())
    for entry in (history, *history["problems"], *history["looks"]):
        for key in {"shown", "showings", "languages", "by_cluster"} & set(entry):
            del entry[key]
    history["looks"][0]["p"] = 0.001  # it did not test by cluster
    write_text(json.dumps(history), "results/s/methods/history.json")
    Path("results/s/history.json").unlink()
    copy_outputs_to_store(Path("results/s"))


@pytest.mark.parametrize("upgraded", [False, True])
@pytest.mark.parametrize("ids", IDS)
def test_sides_and_looks_outlast_the_folder_of_outputs_and_a_change_of_all_languages(ids, upgraded):
    before = {"ids": IDS[ids], "codes": ("de", "es"), "answer": "{0} {1}"}  # as XQuAD's, they are translated
    after = before | {"codes": ("zh", "th"), "seed": 9}
    first = held_out(range(40), **before)
    verdict(range(40), **before)
    if upgraded:
        as_release_89e9d70_kept_it()
    shutil.rmtree("results/s/methods", ignore_errors=True)
    assert held_out(range(40), **after) == first
    assert verdict(range(40), winner="b", **after)[1] == 20


def test_an_upgrade_that_gives_the_same_result_another_p_is_no_second_look():
    first = verdict(range(40))
    as_release_89e9d70_kept_it()
    assert verdict(range(40)) == first and first[1] == 0


def test_another_corpus_of_words_with_the_same_ids_and_languages_is_new():
    verdict(range(40), answer="{0} {1}")
    assert verdict(range(40), winner="b", words="Take 3 from {}.", offset=-3, answer="{0} {1}")[1] == 0


def show_conditions(numbers):
    study = load_study(config(numbers))
    note_shown([shard for shard in shards(study) if shard.run], planned(study))


@pytest.mark.parametrize(
    ("settings", "seen"),
    [
        ({"arms": {"a": {"condition": "cue-en"}}}, 20),
        ({"arms": {"a": {"instruction": "english"}}, "condition": "switch-en"}, 20),  # `instruction-en`
        ({"arms": {"a": {"instruction": "english"}}}, 0),
        ({"arms": {"a": {"condition": "cue-en", "system": "Hi."}}}, 0),
    ],
)
def test_an_arm_that_the_conditions_have_shown_gets_no_fresh_test(settings, seen):
    sides = load_study(config(range(40))).sides
    show_conditions(range(40))
    assert load_study(config(range(40))).sides == sides
    sentence, found = verdict(range(40), **settings)
    assert found == seen and sentence.startswith("Not a fresh test" if seen else "Confirmed")


def test_problems_that_were_described_with_none_held_out_give_no_fresh_test():
    study = load_study(config(range(20), held_out=0))
    assert study.sides == {"choosing": list(range(20)), "held_out": []}
    note_shown(methods(study).shards, planned(study))
    sentence, seen = verdict(range(40))
    assert seen == len(held_out(range(40)) & set(range(20))) > 0
    assert sentence.startswith("Not a fresh test") and "`held_out: 0`" in sentence


@pytest.mark.parametrize(("combine", "best", "change"), [("average", "a", 0.5), ("any", "b", 1)])
def test_the_winner_is_chosen_and_tested_as_the_samples_are_combined(combine, best, change):
    """`a` is always right on every other problem, and `b` in one of three samples of each."""
    rows = [
        (str(n), "de", name, seed, {"a": n % 2 == 0, "b": seed == 0}.get(name, False))
        for name in ("baseline", "a", "b")
        for n in range(40)
        for seed in range(3)
    ]
    scores = pl.DataFrame(rows, ["id", "language", "condition", "seed", "correct"], orient="row")
    scores = scores.with_columns(faithful=True, joint="correct", truncated=False)
    arms = [[name, name, None] for name in "ab"]
    found = Choice(scores, combine=combine).outcome(range(20), range(20, 40), arms)
    assert found.confirmation["condition", "delta", "problems"].row(0) == (best, change, 20)
    assert ("pass@k" in confirmation_sentence(found.confirmation)) == (combine == "any")


def test_only_the_problems_that_were_shown_before_the_test_count():
    arms = {"a": {"condition": "cue-en"}}
    show_conditions(range(10))
    early = len(held_out(range(40)) & set(range(10)))
    assert verdict(range(40), arms=arms)[1] == early > 0
    show_conditions(range(40))
    assert verdict(range(40), arms=arms)[1] == early


def test_a_cell_is_the_same_arm_in_the_grid_and_in_methods():
    cell = "mean_svd-projection-r1-d1"
    study = load_study({"preset": "demo", "methods": {"arms": {"a": {"cells": [cell]}}}})
    inputs = SimpleNamespace(record=lambda _: {"revision": "r"})
    in_grid = dict(arm_names(shards(study)[0], inputs))
    assert dict(arm_names(methods(study).groups[0], inputs))[f"a:{cell}"] == in_grid[cell]
    assert len(set(in_grid.values())) == len(in_grid)


def test_a_damaged_history_is_not_taken_for_none():
    verdict(range(40))
    Path("results/s/history.json").write_text("{")
    with pytest.raises(InputError, match=r"history\.json is damaged"):
        held_out(range(40))


@pytest.mark.parametrize(("reported", "seed"), [(False, 0), (True, 3)])
def test_a_study_of_release_2db2b66_keeps_its_sides(reported, seed):
    unpack_release(2, ".")
    results, study = Path("results/old"), read_config("study.yaml")
    if reported:
        settings = html.escape(yaml.safe_dump({"methods": {"problems": 6, "held_out": 0.5, "seed": seed}}))
        (results / "methods/report.html").write_text(f'<details id="config"><summary/><pre>{settings}</pre>')
    for file in Path("data/eval").glob("*.jsonl"):
        lines = file.read_text("utf-8").splitlines()
        file.write_text("\n".join([*lines[:6][::-1], *lines[6:]]), "utf-8")
    expected = sorted(5 - n for n in split_numbers(6, 0.5, seed)["held_out"])
    assert load_study(study).sides["held_out"] == expected and read_history(results) is None
    copy_outputs_to_store(results)
    (results / "methods/confirmation.csv").unlink()
    assert load_study(study).sides["held_out"] == expected


def test_a_split_of_release_2db2b66_that_its_sizes_cannot_tell_is_refused():
    unpack_release(2, ".")
    pl.DataFrame({"problems": [6]}).write_csv("results/old/methods/arms.csv")
    with pytest.raises(InputError, match=r"report\.html is gone"):
        load_study(read_config("study.yaml"))


@pytest.mark.parametrize("words", ["Add  {} and 1.", "ADD {} and 1.\nAnswer:"])
def test_fit_and_eval_share_no_problem_however_it_is_typed(words):
    config([3, 41, 42, 43], words=words)
    Path("quiz").rename("fit")
    study = config(range(8))
    study["corpora"]["fit"] = {"source": "fit"}
    with pytest.raises(InputError, match=r"must share no problem; both have '.. A.. +3 and"):
        load_study(study)


def test_the_plan_shows_the_first_prompt_and_how_split_and_problems_combine():
    study = config(range(250), words="Add\x1b[2J {} and 1.", languages=["de"])
    study["corpora"]["eval"] |= {"problems": 16, "split": 0.5}
    Path("s.yaml").write_text(json.dumps(study))
    lines = CliRunner().invoke(app, ["plan", "--configfile", "s.yaml"], catch_exceptions=False).stdout
    assert "first divides the 250 problems: 125 to `fit` and 125 to `eval`" in lines
    assert "eval: 16 of 125 problems" in lines and "fit: 125" not in lines  # no arm is fitted
    fitting = CliRunner().invoke(app, ["plan", "representation", "--configfile", "s.yaml"]).stdout
    assert "fit: 125 of 125 problems" in fitting
    number = int(lines.partition("The first prompt (de, id ")[2].partition(")")[0])
    assert f"  | de Add\\x1b[2J {number} and 1.\n  | Antwort:\nIts answer: {number + 1}\n" in lines
