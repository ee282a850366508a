from dataclasses import replace

import polars as pl
import pytest
from scipy.stats import binomtest

import synthetic
from langspan.presentation import Context, tables
from langspan.presentation.catalogue import FIGURES, RESCORED, TABLES
from langspan.presentation.claims import generation, representation
from langspan.presentation.tables.claims import judge, summary
from langspan.presentation.verdict import READING_FLAG
from langspan.stages.frames import grid_frame
from langspan.statistics.claims import wilson
from langspan.study.cells import Cell
from synthetic_representation import frame

CLAIMS = (*representation.CLAIMS, *generation.CLAIMS)
YES, NO, UNSURE = "supported", "not supported", "inconclusive"
RANK_ONE = "mean_svd-projection-r1-d1"


def finding(name, **frames):
    claim = next(claim for claim in CLAIMS if claim.name == name)
    return claim.test(frames, Context("test", None, 10))


def verdict(name, **frames):
    found = finding(name, **frames)
    reasons = ("Inconclusive because", "Too small to tell", "has no layer")
    assert found.verdict != UNSURE or any(reason in " ".join(found.evidence) for reason in reasons)
    return found.verdict


def at(model, rows, **constants):
    constants |= {"model": model, "position": "last", "split": "cross_corpus", "rank": 10}
    return rows.with_columns(**{name: pl.lit(value) for name, value in constants.items()})


def capture_frames(profile, *, pca=0.3, se=0.002, problems=250, model="M", layer=2):
    rows = [(k, name, value) for name in ("mean_svd", "diffpca") for k, value in enumerate(profile)]
    return {
        "capture": at(
            model, frame("layer:i subspace capture:f", [*rows, (layer, "activation_pca", pca)]), se=se
        ),
        "minima": at(model, frame("layer:i depth:f", [(layer, 0.5)])),
        "probes": at(model, frame("problems:i", [(problems,)])),
    }


def probe_frames(retrained, *, clean=1.0, problems=250):
    rows = [(None, "clean", clean), ("mean_svd", "retrained", retrained), ("diffpca", "retrained", clean)]
    rows = frame("subspace probe accuracy:f", rows)
    return {"probes": at("M", rows, designated=True, layer=2, strength=1.0, languages=10, problems=problems)}


def changes(columns, rows, problems):
    """Rows end in (accuracy change, joint change, half the intervals' width), in points."""
    long = [
        (*key, metric, 0.5 + x / 100, x / 100, (x - reach) / 100, (x + reach) / 100, float(abs(x) <= reach))
        for *key, accuracy, joint, reach in rows
        for metric, x in (("accuracy", accuracy), ("fidelity", 0), ("joint", joint))
    ]
    columns += " metric value:f delta:f low_simultaneous:f high_simultaneous:f p_exact:f"
    return frame(columns, long).with_columns(
        problems=problems, clusters=problems, read_by=None, flagged=False, truncation_delta=0.0
    )


def grid(*cells, problems=250):
    rows = [
        ("M", f"mean_svd-projection-r{rank}-d1", "mean_svd", "projection", rank, 1, *cell)
        for rank, cell in enumerate(cells, 1)
    ]
    return changes("model cell subspace operator rank:i dose:f", rows, problems)


def prompts(*arms, problems=250):
    return changes("run condition pivot", arms, problems).with_columns(seed=0)


@pytest.mark.parametrize(
    ("profile", "settings", "expected"),
    [
        ([0.8, 0.6, 0.3, 0.5, 0.7], {}, YES),
        ([0.2, 0.6, 0.3, 0.5, 0.7], {}, YES),  # a low first layer does not undo the dip
        ([0.8, 0.6, 0.3, 0.29, 0.28], {}, NO),  # no rise towards the output
        ([0.32, 0.31, 0.3, 0.5, 0.7], {}, NO),
        ([0.8, 0.6, 0.3, 0.5, 0.7], {"se": 0.1}, UNSURE),
        ([0.8, 0.6, 0.3, 0.5, 0.7], {"se": float("nan")}, UNSURE),
        ([0.8, 0.6, 0.3, 0.5, 0.7], {"problems": 9}, UNSURE),
        ([0.8, 0.6, 0.3, 0.29, 0.28], {"problems": 1}, UNSURE),
        ([0.8, 0.6, 0.3], {}, UNSURE),
    ],
)
def test_capture_dips(profile, settings, expected):
    assert verdict("capture_dips", **capture_frames(profile, **settings)) == expected


@pytest.mark.parametrize(("pca", "expected"), [(0.45, YES), (0.32, YES), (0.302, UNSURE), (0.28, NO)])
def test_pca_is_close_at_three_quarters_of_mean_svd(pca, expected):
    assert verdict("pca_is_close", **capture_frames([0.8, 0.6, 0.4, 0.7], pca=pca)) == expected


@pytest.mark.parametrize(("pca", "expected"), [(0.45, YES), (0.302, UNSURE), (0.28, NO)])
def test_a_claim_must_hold_for_every_model(pca, expected):
    models = [
        capture_frames([0.8, 0.6, 0.4, 0.7], pca=value, model=m) for m, value in (("A", 0.4), ("B", pca))
    ]
    frames = {name: pl.concat(model[name] for model in models) for name in models[0]}
    assert verdict("pca_is_close", **frames) == expected


@pytest.mark.parametrize(
    ("retrained", "settings", "expected"),
    [
        (0.99, {}, YES),
        (0.78, {}, UNSURE),  # it needs 0.1 + 0.75 × 0.9 = 0.775
        (0.54, {}, NO),
        (1.0, {"problems": 12}, UNSURE),
        (0.1, {"problems": 9}, UNSURE),
        (0.3, {"clean": 0.11}, UNSURE),
    ],
)
def test_probe_survives(retrained, settings, expected):
    assert verdict("probe_survives", **probe_frames(retrained, **settings)) == expected


def test_wilson_agrees_with_scipy():
    for right, total in ((0, 10), (37, 40), (250, 250)):
        expected = binomtest(right, total).proportion_ci(method="wilson")
        assert wilson(right / total, total) == pytest.approx(tuple(expected), abs=1e-12)


@pytest.mark.parametrize(
    ("cells", "problems", "expected"),
    [
        ([(1.67, 1.6, 1.3), (2.95, -8.8, 2.5)], 250, YES),
        ([(1.67, 1.6, 1.3), (2.95, -8.8, 2.5)], 29, UNSURE),
        ([(1, -9, 2), (3, -1, 2)], 250, UNSURE),
        ([(1, -9, 2), (3, 3, 2)], 250, NO),
        ([(-1, -9, 2)], 250, UNSURE),  # plain damage is no trade
        ([(3, -9, 2), (3, 3, 2)], 250, UNSURE),  # tied cells disagree
        ([(3, -9, 2), (3, -7, 2)], 250, YES),
    ],
)
def test_best_loses_joint(cells, problems, expected):
    assert verdict("best_loses_joint", grid=grid(*cells, problems=problems)) == expected


@pytest.mark.parametrize(
    ("joint", "reach", "problems", "selected", "honest", "expected"),
    [
        (1.6, 1.3, 250, True, 0.01, YES),
        (1.6, 1.3, 250, True, -0.001, UNSURE),  # the pick does not hold up on other problems
        (1.6, 1.3, 250, False, -0.001, YES),
        (1.6, 1.9, 250, True, 0.01, UNSURE),  # within what a choice among the cells can give
        (-3, 2, 250, False, 0, NO),
        (0, 0, 250, True, 0, UNSURE),  # no score changed, but 250 problems can miss 1.2 points
        (0, 0, 1000, True, 0, NO),
        (40, 5, 29, True, 0.4, UNSURE),
    ],
)
def test_rank_one_gains(joint, reach, problems, selected, honest, expected):
    selection = frame(
        "cell metric win_share:f selected:b selected_gain:f honest_gain:f",
        [(RANK_ONE, "joint", 0.6, selected, 0.016, honest)],
    )
    frames = {"grid": grid((joint, joint, reach), problems=problems), "selection": selection}
    assert verdict("rank_one_gains", **frames) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ((6.53, -55.73, 3), (-1.73, -63.16, 3), YES),
        ((1.78, -40.49, 3), (-1.73, -63.16, 3), UNSURE),
        ((-5, -40, 3), (-6, -60, 3), NO),
        ((6, -40, 3), (6, 5, 3), NO),
        ((6, -40, 3), (6, -1, 3), UNSURE),
    ],
)
def test_switches_trade(first, second, expected):
    conditions = prompts(("A", "switch", "en", *first), ("B", "switch", "zh", *second))
    assert verdict("switches_trade", conditions=conditions) == expected


def test_one_gain_among_several_runs_must_survive_their_number():
    conditions = prompts(("A", "switch", "en", 6, -40, 3), ("B", "switch", "en", 0, -40, 3))
    assert verdict("switches_trade", conditions=conditions.with_columns(p_exact=0.02)) == YES
    assert verdict("switches_trade", conditions=conditions.with_columns(p_exact=0.03)) == UNSURE


@pytest.mark.parametrize(
    ("switch", "instruction", "expected"),
    [(-55.73, 2.05, YES), (-52.76, -10.75, YES), (-50, -24, UNSURE), (-50, -40, NO), (-1, 20, UNSURE)],
)
def test_instruction_restores(switch, instruction, expected):
    conditions = prompts(
        ("A", "switch", "zh", 0, -90, 3),
        ("A", "switch", "en", 0, switch, 3),
        ("A", "instruction", "en", 0, instruction, 3),
    )
    assert verdict("instruction_restores", conditions=conditions) == expected


def test_a_study_with_the_papers_effects_supports_all_seven_claims():
    study = synthetic.Study()
    assert tables.build("claims", study.frames, study.context).data["verdict"].to_list() == [YES] * 7


def test_the_same_effects_in_a_tiny_study_or_no_rows_at_all_are_inconclusive():
    study = synthetic.small(instructed=("Tiny greedy",))
    for _, found in judge(study.frames, study.context):
        assert found.verdict == UNSURE and "Too small to tell: 6 problems" in " ".join(found.evidence)
    empty = {name: rows.clear() for name, rows in study.frames.items()}
    assert {found.verdict for _, found in judge(empty, study.context)} == {UNSURE}


def test_claims_on_responses_are_judged_again_under_the_robust_scoring_rule():
    study = synthetic.small(problems=250, picked=(Cell("mean_svd", "projection", 3, 1),))
    unchanged = replace(study, effect=0).frames
    frames = study.frames | {twin: unchanged[twin] for twin in RESCORED.values()}
    rows = {row["claim"]: row for row in tables.build("claims", frames, study.context).data.to_dicts()}
    assert (rows["best_loses_joint"]["verdict"], rows["best_loses_joint"]["verdict_robust"]) == (YES, UNSURE)
    assert "only cell" in rows["best_loses_joint"]["evidence"]
    assert "no accuracy gain to trade for" in rows["best_loses_joint"]["evidence_robust"]
    assert RANK_ONE in rows["rank_one_gains"]["evidence"] and rows["capture_dips"]["verdict_robust"] is None
    differing, agreeing = summary(frames, study.context)[3:5]
    verdict, statement, other_rule = differing.partition(rows["best_loses_joint"]["statement"])
    assert statement and verdict == f"{YES}: "
    assert "robust" in other_rule and UNSURE in other_rule and READING_FLAG not in other_rule
    assert agreeing == f"{UNSURE}: {rows['rank_one_gains']['statement']}"


def one_cell(before, after, problems, doubtful=0):
    """The grid frame of one cell in one language, from how many problems each side gets right."""
    rows = [
        (str(i), "de", name, i < right, True, i < right, False)
        for name, right in (("baseline", before), (RANK_ONE, after))
        for i in range(problems)
    ]
    scores = frame("id language condition correct:b faithful:b joint:b truncated:b", rows)
    misread = (pl.col("condition") == "baseline") & (pl.col("id").cast(pl.Int64) >= problems - doubtful)
    scores = scores.with_columns(doubt=pl.when(misread).then(pl.lit("competing_answers")))
    schedule = frame("cell subspace operator rank:i dose:f", [(RANK_ONE, "mean_svd", "projection", 1, 1)])
    selection = frame(
        "cell metric win_share:f selected:b selected_gain:f honest_gain:f",
        [(RANK_ONE, "joint", 1, True, 1, 1)],
    )
    return {"grid": grid_frame(scores, schedule, "M"), "selection": selection}


@pytest.mark.parametrize(("flips", "expected"), [(4, UNSURE), (5, UNSURE), (8, YES)])
def test_a_few_flips_that_convince_the_bootstrap_support_no_claim(flips, expected):
    frames = one_cell(150, 150 + flips, 250)
    assert frames["grid"]["p_holm"][-1] < 0.05
    assert verdict("rank_one_gains", **frames) == expected


@pytest.mark.parametrize("doubtful", [2, 50])
def test_a_claim_that_doubtful_readings_could_account_for_is_flagged_with_its_verdict(doubtful):
    study = synthetic.small()
    frames = study.frames | one_cell(100, 150, 250, doubtful)
    table = tables.build("claims", frames, study.context)
    row, line = table.data.row(4, named=True), summary(frames, study.context)[4]
    assert (row["claim"], row["verdict"], row["flagged"]) == ("rank_one_gains", YES, doubtful == 50)
    assert {"langspan audit" in text for text in (row["evidence"], line)} == {row["flagged"]}
    assert table.rows()[4][1].endswith("but flagged") == row["flagged"]


def test_a_gain_within_what_the_sample_can_miss_says_how_much_that_is():
    found = finding("switches_trade", conditions=prompts(("A", "switch", "en", 1, -40, 0.5)))
    assert found.verdict == UNSURE and "250 problems can miss a change of 1.2 points" in found.evidence[-1]


def test_a_claim_quotes_the_tables_interval_within_the_possible_range():
    found = finding("rank_one_gains", **one_cell(0, 3, 3))
    assert "(simultaneous 95% interval +100.00 to +100.00)" in found.evidence[0]
    assert found.verdict == UNSURE and found.responses == (("grid", RANK_ONE),)


def test_a_gain_that_another_seed_contradicts_is_no_gain():
    seeds = [
        prompts(("A", "switch", "en", gain, -40, 3)).with_columns(seed=n) for n, gain in enumerate((6, -1))
    ]
    assert verdict("switches_trade", conditions=seeds[0]) == YES
    assert verdict("switches_trade", conditions=pl.concat(seeds)) == UNSURE


def test_a_perfect_probe_on_few_problems_says_why_it_is_inconclusive():
    evidence = " ".join(finding("probe_survives", **probe_frames(1.0, problems=12)).evidence)
    assert "1.000 without Mean-SVD (95% interval 0.758 to 1.000)" in evidence
    assert "chance (1/L) is 0.100, so each whole interval must lie above 0.775" in evidence


def test_claims_name_outputs_and_responses_that_exist():
    study = synthetic.small(instructed=("Tiny greedy",))
    anchors = {f"table-{name}" for name in TABLES} | {f"figure-{name}" for name in FIGURES}
    kept = set(study.scores.select("group", "condition").unique().rows())
    judged = judge(study.frames, study.context)
    assert all(claim.outputs and set(claim.outputs) <= anchors for claim, _ in judged)
    assert all(found.responses and set(found.responses) <= kept for _, found in judged[3:])
    ungenerated = {name: study.frames[name] for name in ("capture", "minima", "probes")}
    assert judge(ungenerated, study.context) == judged[:3]


@pytest.mark.parametrize(
    ("name", "frames"),
    [("probe_survives", probe_frames(0.9)), ("capture_dips", capture_frames([0.5, 0.5, 0.4, 0.5], se=0.005))],
)
def test_a_clusters_problems_count_as_one_in_capture_and_probes(name, frames):
    claim = next(claim for claim in CLAIMS if claim.name == name)
    found = [claim.test(frames, Context("test", None, 10, cluster_size=size)).verdict for size in (1, 10)]
    assert found == [YES, UNSURE]
