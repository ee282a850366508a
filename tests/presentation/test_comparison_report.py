"""The pages of `compare --report` and of the target `methods`, read in Chromium."""

import json
import re
import shutil
from base64 import b64decode
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import polars as pl
import pytest
from typer.testing import CliRunner

import synthetic
from langspan.api.given import files
from langspan.cli import app
from langspan.methods.choice import Choice
from langspan.presentation import figures
from langspan.presentation.analysis import analyse, analyse_groups
from langspan.presentation.figures import comparison as drawers
from langspan.presentation.figures import curves
from langspan.presentation.report.comparison import comparison_page, methods_page
from langspan.presentation.report.inputs import with_inputs
from langspan.presentation.tables import overview
from langspan.project import RESOURCES
from langspan.scoring import score_table
from langspan.scoring.doubt import DOUBTS
from langspan.stages.reports import fidelity_pages, write_report
from langspan.statistics.groups import Group
from pages import HTML, broken_links, in_sight, miscounted, offered, pair, rows, saved, sticking_out

TEXTS = {
    "de": "Jörg hat drei Äpfel und kauft fünf weitere dazu, also besitzt er schließlich mehr als vorher.",
    "en": "Ann has three apples and buys five more, so she ends up with more than she had before.",
    "es": "María tiene tres manzanas y compra cinco más, así que al final tendrá más que antes.",
}
PIXEL = b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
IDS = [str(number) for number in range(40)]


def scored(answer, conditions, task="number", seeds=(None,)):
    """`answer(condition, language, problem, seed)` gives a response, or None if it was not generated."""
    records = [
        {"id": id, "language": language, "condition": condition, "seed": seed, "response": response}
        | {"question": f"{HTML} {id}", "gold": {"number": "8", "text": ["Lagos", "Èkó"], "none": None}[task]}
        for condition in conditions
        for language in ("de", "es")
        for id in IDS
        for seed in seeds
        if (response := answer(condition, language, int(id), seed))
    ]
    responses = pl.DataFrame(records, schema_overrides={"seed": pl.Int64})
    return score_table(responses, "robust", task=task, workers=1).with_columns(responses["response"])


def compared(scores, folder, sources=(), corpora=(), rendering=False, **said):
    """Its figures are drawn and laid out, but only with `rendering` saved, which takes most of the time."""
    analysis = analyse_groups([Group({}, scores, "base", scores["task"][0])], splits=20)
    with nullcontext() if rendering else patch.object(figures, "rendered", return_value=PIXEL):
        page = replace(comparison_page(analysis, "robust"), **said)
    with_inputs(page, files(sources), files(corpora)).save(folder / "page.html")
    return folder / "page.html"


def thinking_and_drifting(condition, language, problem, seed):
    """The edit thinks in English, and answers a quarter of the German problems in it, rightly."""
    drifts = condition != "base" and language == "de" and problem % 4 == 0
    thought = TEXTS[language if condition == "base" else "en"]
    number = 8 if problem % 2 or drifts else 9
    return f"<think>{thought}</think>{TEXTS['en' if drifts else language]} \\boxed{{{number}}}"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    scores = scored(thinking_and_drifting, ["base", HTML])
    folder = tmp_path_factory.mktemp("compare")
    return compared(scores, folder, sources=["a.csv"], rendering=True, notices=["Left out: 3."])


def test_the_verdict_comes_first_and_the_rest_in_order(visit, written):
    page = visit(written)
    sections = page.locator("section").evaluate_all("all => all.map(section => section.id)")
    assert " ".join(sections) == "verdict changes languages drift thinking switches responses supporting"
    assert page.text_content(".finding b") == HTML and "+12.5" in page.text_content(".finding")
    assert page.text_content(".finding .values") == (
        "Accuracy 50.0% → 62.5%, fidelity 100.0% → 87.5%, joint accuracy 50.0% → 50.0%"
    )
    assert in_sight(page.locator(".finding")) and in_sight(page.get_by_text("Left out: 3."))
    assert all(
        fact in page.text_content(".facts") for fact in ("German (de)", "40 problems", "robust", "a.csv")
    )
    assert page.evaluate("[window.ran, document.scripts.length]") == [None, 2] and broken_links(page) == []
    assert saved(page, "figure-trade_off", "PDF")[1].startswith(b"%PDF")
    table = pl.read_csv(saved(page, "table-changes", "CSV")[1])
    assert table.filter(condition=HTML)["delta"].to_list() == [0.125, -0.125, 0]
    page.set_viewport_size({"width": 390, "height": 800})
    assert sticking_out(page) == [] and miscounted(page) == []


def test_each_count_opens_its_responses_whatever_the_samples_and_the_problems_left_out(visit, tmp_path):
    def answer(condition, language, problem, seed):
        if (condition, seed) in {("base", 2), ("few", 1), ("few", 2)}:
            return None
        codes = [language, "en"]
        thought, first, second = (TEXTS[codes[(problem + seed + len(condition)) >> n & 1]] for n in range(3))
        number = 8 + (problem + len(condition)) % 3
        return f"<think>{thought} {first}</think>{first} {second} \\boxed{{{number}}}"

    scores = scored(answer, ["base", "few", "other"], seeds=(0, 1, 2))
    scores = scores.with_columns(missing=(pl.col("id") == "3") & (pl.col("condition") == "base"))
    page = visit(compared(scores, tmp_path))
    assert miscounted(page) == []
    page.goto(f"{page.url.partition('#')[0]}#responses?condition=other&language=de&problem=3")
    page.locator("#pair").get_by_text("no response").wait_for()


def test_a_texts_bar_has_each_languages_share_however_finely_they_alternate(visit, written):
    page = visit(written)
    english = page.evaluate(
        """() => {
            const turn = [[59, "prose", "de"], [41, "prose", "en"], [90, "math", null]];
            const spans = Array(400).fill(turn).flat();
            const bar = document.body.appendChild(stripOf(spans, (code) => code));
            const width = [...bar.querySelectorAll(".en")].reduce((sum, run) => sum + run.offsetWidth, 0);
            const share = width / bar.offsetWidth;
            bar.remove();
            return share;
        }"""
    )
    assert english == pytest.approx(0.41, abs=0.015)


def test_what_is_drawn_as_mixed_can_be_asked_for_whatever_the_rule_read(visit, tmp_path):
    def answer(condition, language, problem, seed):
        return f"{TEXTS[language]} {TEXTS['en'] if condition == 'edit' and problem < 3 else ''} \\boxed{{8}}"

    page = visit(compared(scored(answer, ["base", "edit"]).with_columns(prose_share=0.0), tmp_path))
    page.select_option("#show", "mixed")
    assert list(offered(page, "problem")) == IDS[:3] and pair(page).locator(".first-switch").count() == 1


def test_an_arm_looks_the_same_in_every_figure_and_a_share_stays_on_its_scale():
    def answer(condition, language, problem, seed):
        return f"{TEXTS[language]} \\boxed{{{8 if problem < {'a@1': 1, 'a@2': 9}.get(condition, 5) else 9}}}"

    scores = scored(answer, ["base", "a@1", "a@2", "b"])
    arms = Choice(scores, baseline="base").arms_table(
        IDS, [("a@1", "a", 1.0), ("a@2", "a", 2.0), ("b", "b", None)]
    )
    drawn = curves.strengths(arms)[0], drawers.trade_off(analyse(scores, "base", splits=20).pooled)[0]
    by_arm, by_condition = (
        {key.get_label(): (key.get_color(), key.get_marker()) for key in figure.legends[0].legend_handles}
        for figure in drawn
    )
    assert by_arm["a"] == by_condition["a@1"] == by_condition["a@2"] != by_arm["b"] == by_condition["b"]
    assert all(0 <= ax.dataLim.ymin <= ax.dataLim.ymax <= 100 for ax in drawn[0].axes)


def test_a_languages_row_leads_to_its_responses(visit, written):
    page = visit(written)
    page.locator("#table-by_language tr:has(td:text-is('es')) a").first.click()
    assert page.input_value("#language") == "es" and in_sight(page.locator("#counts"))
    assert pair(page).locator(".question").text_content().startswith(HTML)


def test_a_row_leads_to_the_responses_that_made_its_change(visit, tmp_path):
    def answer(condition, language, problem, seed):
        changed = condition == "edit" and language == "es" and problem >= 30
        return f"{TEXTS['en' if changed and problem >= 33 else language]} \\boxed{{{8 if changed else 9}}}"

    page = visit(compared(scored(answer, ["base", "edit"]), tmp_path))
    changes = page.locator("#table-changes td a")
    for link, show, problems in [
        (page.locator(".finding").get_by_role("link", name="Responses"), "gained", IDS[30:]),
        (changes.nth(0), "gained", IDS[30:]),
        (changes.nth(1), "left", IDS[33:]),
        (changes.nth(2), "up:joint", IDS[30:33]),
        (
            page.locator(".finding").get_by_role("link", name="7 did so only by drifting"),
            "by_drifting",
            IDS[33:],
        ),
        (page.locator("#table-turned").get_by_role("link", name="7"), "by_drifting", IDS[33:]),
    ]:
        link.click()
        assert (page.input_value("#language"), page.input_value("#show")) == ("pooled", show)
        assert list(offered(page, "problem")) == [f"es {id}" for id in problems]
    assert rows(page, "table-turned") == [["edit", "80", "10", "7", "0", "0"]]
    assert re.search(r"now correct: 10\D+by drifting: 7\b", page.text_content("#counts"))


def test_each_filter_finds_its_responses_and_what_is_not_recorded_is_said_so(visit, tmp_path):
    scores = scored(thinking_and_drifting, ["base", "edit"])

    def only(problem, condition="edit"):
        return (pl.col("id") == problem) & (pl.col("condition") == condition)

    unclosed = f"{TEXTS['de']} Und weiter."
    scores = scores.with_columns(
        looping=only("1") | only("5", "base"),
        doubt=pl.when(only("2")).then(pl.lit("last_resort, little_prose, mine")),
        reasoning_closed=~only("6"),
        reasoning=pl.when(only("6")).then(pl.lit(unclosed)),
        response=pl.when(only("6")).then(pl.lit(unclosed)).otherwise("response"),
        reply_start=pl.when(only("6")).then(len(unclosed)).otherwise("reply_start"),
    )
    page = visit(compared(scores, tmp_path))
    for show, problem in {"looping": "1", "before:looping": "5", "doubtful": "2"}.items():
        page.select_option("#show", show)
        assert list(offered(page, "problem")) == [problem] and offered(page, "show")[show].endswith("(1)")
    said = pair(page).locator(".doubt").text_content()
    assert all(words in said for words in (DOUBTS["last_resort"].words, DOUBTS["little_prose"].words, "mine"))
    page.select_option("#show", "unclosed")
    assert pair(page).inner_text().count("Und weiter.") == pair(page).text_content().count("Und weiter.") == 1
    page.select_option("#show", "truncated")
    assert offered(page, "show")["truncated"] == "truncated (not recorded)"
    assert page.text_content("#counts").endswith("truncated: not recorded in the input.")


def test_languages_are_marked_in_reasoning_and_replies_and_not_by_colour_alone(visit, tmp_path):
    thought = f"<think>😀😀 {TEXTS['de']}\n" + "$x^2 + 1$\n" * 5 + "\n" * 80 + f"{TEXTS['en']} {HTML}</think>"
    reply = f"{TEXTS['de']} {TEXTS['es']} {TEXTS['de']} \\boxed{{8}} " + "84" * 900

    def answer(condition, language, problem, seed):
        mixes = (condition, language, problem) == ("edit", "de", 7)
        return thought + reply if mixes else f"<think>{TEXTS[language]}</think>{TEXTS[language]} \\boxed{{8}}"

    page = visit(compared(scored(answer, ["base", "edit"]), tmp_path, rendering=True))
    page.click("#table-switches summary")
    shares = {tuple(row[:3]): row[3:8] for row in rows(page, "table-switches")}
    assert shares["edit", "de", "reply"] == ["40", "0.0", "2.5", "0.0", "97.5"]
    page.locator(
        "#table-switches tr:has(td:text-is('reasoning')):has(td:text-is('de')) a:text-is('2.5')"
    ).click()
    assert list(offered(page, "problem")) == ["7"]
    before, after = pair(page).locator(".sides > div").all()
    assert before.locator(".text span, .legend").count() == 0
    assert after.locator(".text").all_text_contents() == [thought, reply]
    assert after.locator(".legend span").all_text_contents() == [
        "German",
        "English",
        "German",
        "Spanish",
        "loop",
    ]
    signs = after.locator(".response [lang][data-tag]").evaluate_all(
        """all => all.map(node => [
            node.textContent.trim(),
            getComputedStyle(node, "::before").content,
            getComputedStyle(node).textDecorationLine,
        ])"""
    )
    assert signs == [[TEXTS["es"], '"▶ first switch: Spanish"', "underline"], [TEXTS["de"], '"de"', "none"]]
    first = after.locator(".reasoning .first-switch")
    assert first.text_content().lstrip().startswith(TEXTS["en"]) and first.is_hidden()
    after.get_by_role("button", name="Go to the first switch").first.press("Enter")
    assert in_sight(first) and after.locator(".first-switch:focus").count() == 1
    assert (
        saved(page, "figure-switches", "PDF")[1].startswith(b"%PDF") and page.evaluate("window.ran") is None
    )


def test_groups_keep_their_own_baselines_metrics_flags_and_responses(visit, tmp_path):
    def answer(condition, language, problem, seed):
        return TEXTS["en" if condition == "edit" and language == "es" and problem >= 25 else language]

    misread = (pl.col("condition") == "edit") & pl.col("correct") & (pl.col("id").cast(int) % 4 == 0)
    sums = scored(thinking_and_drifting, ["base", "edit"]).with_columns(
        doubt=pl.when(misread).then(pl.lit("last_resort"))
    )
    groups = [
        Group({"model": HTML, "benchmark": "sums"}, sums, "base"),
        Group(
            {"model": "m", "benchmark": "chat"}, scored(answer, ["plain", "edit"], "none"), "plain", "none"
        ),
    ]
    grouped = analyse_groups(groups, metrics=["accuracy", "reasoning_fidelity", "lines"], splits=20)
    names = [part.name for part in grouped.parts]
    comparison_page(grouped, "robust").save(tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert page.locator("#verdict h3").all_text_contents() == names and broken_links(page) == []
    assert page.locator(".finding .values").all_text_contents() == [
        "Accuracy 50.0% → 62.5%, reasoning fidelity 100.0% → 0.0%, line pass rate 100.0% → 87.5%",
        "Line pass rate 100.0% → 81.2%",
    ]
    (flagged,) = page.locator(".finding.flagged").all()
    assert "misreading" in flagged.text_content() and in_sight(flagged)
    flagged.get_by_role("link", name="Doubtful responses").click()
    assert (page.input_value("#group"), list(offered(page, "problem"))) == (
        names[0],
        [f"de {id}" for id in IDS[::4]],
    )
    page.locator(".finding").last.get_by_role("link", name="Changes", exact=True).click()
    assert [row[:4] for row in rows(page, "table-changes") if row[0] == "m"][-1] == [
        "m",
        "chat",
        "edit",
        "Line pass",
    ]
    page.locator("#table-changes td a").last.click()
    assert (page.input_value("#group"), list(offered(page, "problem"))) == (
        names[1],
        [f"es {id}" for id in IDS[25:]],
    )
    assert pair(page).locator(".sides h3").all_text_contents() == ["plain", "edit"]
    assert "correct" not in page.text_content("#counts") + page.text_content("#show")
    assert saved(page, "table-by_language", "LaTeX for a paper")[1].decode() == overview.latex(grouped)
    assert saved(page, "figure-changes", "PDF")[1].startswith(b"%PDF")
    page.locator(".finding").first.get_by_role("link", name="All changes").click()
    assert in_sight(page.locator("#figure-changes img"))
    page.set_viewport_size({"width": 390, "height": 800})
    assert sticking_out(page) == [] and page.evaluate("window.ran") is None and miscounted(page) == []


def test_the_page_says_what_was_compared_and_names_no_folder(visit, tmp_path):
    source = RESOURCES / "examples" / "granite" / "conditions.parquet"
    copy = shutil.copy(source, tmp_path)
    scores = scored(thinking_and_drifting, ["base", "switch-en", "diffpca-oblique-r4-d0.5", "mine"])
    more = {"about": HTML, "descriptions": {"mine": "My own."}, "notices": [f"Skipping {copy}."]}
    more["corpora"] = [str(tmp_path / "mgsm")]
    page = visit(path := compared(scores, tmp_path, sources=[f"name={copy}"], **more))
    assert str(tmp_path) not in path.read_text(encoding="utf-8")
    assert page.locator(".facts dd").all_text_contents()[-2:] == ["name=…/conditions.parquet", "…/mgsm"]
    assert (
        "ibm-granite/granite-4.0-350m" in page.text_content(".facts") and page.text_content(".about") == HTML
    )
    assert page.locator(".conditions dt").all_text_contents() == [
        "switch-en",
        "diffpca-oblique-r4-d0.5",
        "mine",
    ]
    assert "diffpca subspace of rank 4, by oblique, at dose 0.5" in page.text_content(".conditions")
    assert "answer cue are in English" in page.text_content(".conditions") and in_sight(
        page.get_by_text("My own.")
    )
    assert "Robust rule" in page.locator("#verdict dt").all_text_contents()


def test_a_condition_of_a_users_own_file_is_not_explained_by_its_name(tmp_path):
    (tmp_path / "a.csv").write_text("")
    scores = scored(thinking_and_drifting, ["base", "switch-en"])
    assert 'class="conditions"' not in compared(scores, tmp_path, sources=[tmp_path / "a.csv"]).read_text(
        "utf-8"
    )


def test_thinking_is_set_against_answering_and_its_map_leads_to_responses(visit, written):
    page = visit(written)
    shares = {tuple(row[:2]): row[2:] for row in rows(page, "table-thinking")}
    assert shares["base", "pooled"] == ["80", "100.0", "0.0", "0.0", "0.0", "0.0"]
    assert shares[HTML, "de"] == ["40", "0.0", "0.0", "75.0", "25.0", "0.0"]
    page.click("#thinking-maps a[title^='Asked in Spanish, thought in English']")
    assert page.locator("#problem option").count() == 40
    assert "thought in English" in pair(page).locator(".scores").last.text_content()


def test_scores_without_their_texts_are_not_shown_as_empty_responses(visit, tmp_path):
    scores = scored(thinking_and_drifting, ["base", "edit"]).with_columns(response=None)
    page = visit(compared(scores, tmp_path))
    assert (
        pair(page).text_content().count("but not its text") == 2 and "empty" not in pair(page).text_content()
    )


def test_text_answers_in_several_samples(visit, tmp_path):
    def answer(condition, language, problem, seed):
        return "Lagos" if condition == "edit" and seed == 7 else "Abuja"

    page = visit(compared(scored(answer, ["base", "edit"], "text", seeds=(7, 3)), tmp_path))
    assert "up to 2 samples a problem" in page.text_content(".facts")
    page.select_option("#sample", "2")
    assert pair(page).locator(".response").all_text_contents() == ["Abuja", "Lagos"]
    assert "Lagos / Èkó" in pair(page).text_content() and pair(page).text_content().count("seed 7") == 2
    assert "Thinking" not in page.text_content("nav") and page.locator("#thinking").count() == 0
    assert miscounted(page) == []
    assert page.locator("#maps .drifted").count() == 0  # a bare answer is in no other language


def test_without_gold_nothing_is_called_right_or_wrong(visit, tmp_path):
    def answer(condition, language, problem, seed):
        return TEXTS["en" if condition == "edit" and problem < 10 else language]

    page = visit(compared(scored(answer, ["base", "edit"], "none"), tmp_path))
    assert pair(page).locator(".scores span").all_text_contents() == ["✓ German", "✗ English"]
    assert "correct" not in page.text_content("#explorer") and "gold" not in pair(page).text_content()
    assert "Accuracy" not in page.locator("dt").all_text_contents() and broken_links(page) == []


def test_open_prompts_get_a_page_for_each_run_and_one_table(visit, tmp_path):
    def answer(condition, language, problem, seed):
        return TEXTS["en" if condition == "edit" and problem < 10 else language]

    scores = scored(answer, ["base", "edit"], "none").with_columns(baseline=pl.lit("base"))
    same = scores.with_columns(group=pl.lit("run"), faithful=True)
    with patch.object(figures, "rendered", return_value=PIXEL):
        table, pages = fidelity_pages(
            pl.concat([scores.with_columns(group=pl.lit("grid")), same]), "robust", 0.05
        )
    found = table.filter(condition="edit").select("group", "metric", "delta", "shown")
    assert found.rows() == [("grid", "fidelity", -0.25, True), ("run", "fidelity", 0, False)]
    paths = [tmp_path / "grid.html", tmp_path / "run.html"]
    grid, run, notice = write_report(dict(zip(paths, pages, strict=True)), ["Two engines."]).splitlines()
    assert "1 of 1" in grid and "0 of 1" in run and notice == "Two engines."
    page = visit(paths[0])
    assert "grid" in page.text_content(".facts") and in_sight(page.get_by_text("Two engines."))


def test_r1s_longest_traces_are_whole_and_their_switches_can_be_reached(visit, shared_data, tmp_path):
    traces = {}
    for file in (shared_data / "responses" / "r1_distill_7b").glob("*/*.json"):
        if file.stem in ("sw", "th"):
            kept = [row for row in json.loads(file.read_bytes()) if row["doc_id"] in (46, 101)]
            traces |= {(file.parent.name, file.stem, row["doc_id"]): row["reasoning"] for row in kept}
            (tmp_path / "r1" / file.parent.name).mkdir(parents=True, exist_ok=True)
            (tmp_path / "r1" / file.parent.name / file.name).write_text(json.dumps(kept))
    path = tmp_path / "page.html"
    command = ["compare", str(tmp_path / "r1"), "--baseline", "baseline", "--report", str(path)]
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    page = visit(path)
    for language, problem in (("sw", 46), ("th", 101)):
        page.goto(f"{path.as_uri()}#responses?language={language}&problem={problem}")
        page.get_by_text(f"Problem {problem},").wait_for()
        whole = [traces[condition, language, problem] for condition in ("baseline", "steering")]
        assert pair(page).locator(".reasoning").all_text_contents() == whole and max(map(len, whole)) > 2000
        page.locator(".jump").first.click()
        assert in_sight(page.locator(".first-switch:focus"))
    assert miscounted(page) == []


@pytest.mark.parametrize(("lasting", "look"), [(True, "good"), (False, "inconclusive"), (True, "flagged")])
def test_methods_are_confirmed_by_the_held_out_test_alone(visit, tmp_path, lasting, look):
    def answer(condition, language, problem, seed):
        if condition == "steer-2" and problem >= 10:  # stopped early
            return None
        right = condition == "steer-1" and (problem < 20 or lasting)
        return f"{TEXTS[language]} \\boxed{{{8 if right else 9}}}"

    scores = scored(answer, ["baseline", "steer-1", "steer-2"]).with_columns(
        doubt=pl.when("correct", look == "flagged").then(pl.lit("last_resort"))
    )
    described = [("steer-1", "steer", 1.0), ("steer-2", "steer", 0.5)]
    provenance = synthetic.small().provenance
    provenance["config"] |= {
        "study": "mine",
        "methods": {"rule": "robust"},
        "statistics": {"truncation_gap": 0.05},
    }
    methods_page(
        scores.filter(pl.col("condition") != "steer-2", pl.col("id").is_in(IDS[:20])),
        scores,
        Choice(scores).arms_table(IDS[:20], described),
        Choice(scores).confirmation(IDS[20:], "steer-1"),
        provenance,
        descriptions={},
        scans={},
    ).save(tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert page.get_attribute(".headline", "class") == f"headline {look}"
    if look == "flagged":
        return
    assert page.text_content(".headline").startswith("Confirmed" if lasting else "Not confirmed")
    assert f"Accuracy there changes by +{100 * lasting}.0 points and fidelity by +0.0" in page.text_content(
        ".headline"
    )
    assert rows(page, "table-confirmation")[0][-2:] == ["+100.0" if lasting else "0.0", "0.0"]
    assert in_sight(page.locator(".headline")) and in_sight(page.get_by_text("Old and new code"))
    assert "confirmed" not in page.text_content("#changes").lower() and "exploratory" in page.text_content(
        "#changes"
    )
    (change,) = (row for row in rows(page, "table-changes") if row[:2] == ["steer-1", "Joint"])
    assert change[4] in rows(page, "table-arms")[-1]  # one interval for one change
    assert len(rows(page, "table-arms")) == 3 and "cuda:0" in page.text_content("#provenance")
    assert saved(page, "figure-strengths", "PDF")[1].startswith(b"%PDF") and broken_links(page) == []
    page.get_by_role("link", name="Held-out responses").click()
    assert page.input_value("#problem").split()[-1] in IDS[20:]
    page.select_option("#group", "choosing")
    assert "(choosing)" in page.text_content("#counts")
    page.click("#table-confirmation td a")
    assert page.input_value("#problem").split()[-1] in IDS[20:] and "(held out)" in page.text_content(
        "#counts"
    )
    assert [row[0] for row in rows(page, "table-arms")] == ["baseline", "steer-2", "steer-1"]
    page.select_option("#group", "choosing")
    assert list(offered(page, "condition")) == ["steer-2", "steer-1"]  # the weaker first
    page.locator("#table-arms a", has_text="steer-2").click()
    assert page.locator("#problem option").count() == 2 * 10
    assert miscounted(page) == []
