"""The report of a study, read in Chromium: a small study full of markup, and one of the paper's size."""

import io
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from matplotlib.image import imread, imsave

import synthetic
from langspan.presentation import figures, tables
from langspan.presentation.catalogue import FIGURES, TABLES
from langspan.presentation.report.study import study_page
from langspan.presentation.views import best
from langspan.presentation.wording import interval, points
from langspan.study.cells import Cell
from pages import HTML, broken_links, in_sight, miscounted, offered, pair, rows, saved, sticking_out, view

CELL = "diffpca-oblique-r4-d1"


@dataclass
class Written:
    study: synthetic.Study
    responses: pl.DataFrame
    path: Path


def pictures(folder):
    imsave(folder / "figure.png", [[0, 1] * 1000] * 500)
    (folder / "figure.pdf").write_bytes(b"%PDF-1.4 \xff\x00")
    return dict.fromkeys(FIGURES, folder / "figure.png")


def write(study, responses, folder, frames=None):
    path = folder / "report.html"
    page = study_page(frames or study.frames, study.context, pictures(folder), study.provenance, responses)
    page.save(path)
    return Written(study, responses, path)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """All eleven languages, with HTML wherever a user or a model can put text."""
    runs = {HTML: (HTML, None, "someone/tiny")}
    study = synthetic.small(
        languages=synthetic.LANGUAGES, models={HTML: 6}, runs=runs, note=HTML, instructed=(HTML,)
    )
    responses = study.responses().with_columns(
        pl.col("prompt", "response") + HTML + "8" * 400, gold=pl.lit(HTML)
    )
    return write(study, responses, tmp_path_factory.mktemp("small"))


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    study = synthetic.Study()
    unswitched = study.responses(words=(100, 200)).with_columns(prose_share=1, looping=False)  # quick to mark
    return write(study, unswitched, tmp_path_factory.mktemp("paper"))


@pytest.fixture(scope="module", params=["small", "paper"])
def written(request):
    return request.getfixturevalue(request.param)


def choose(page):
    """Choose what no default would: a cell, a language and a problem."""
    default = view(page)
    page.select_option("#condition", CELL)
    page.select_option("#language", "te")
    page.select_option("#problem", page.locator("#problem option:not(:checked)").last.get_attribute("value"))
    assert all(now != before for now, before in zip(view(page), default, strict=True))
    return view(page)


def test_a_view_survives_a_link_within_the_page_a_reload_and_being_sent(visit, written):
    page = visit(written.path)
    chosen = choose(page)
    page.click("nav a[href='#edits']")
    page.reload()
    assert view(page) == chosen
    page.click("nav a[href='#responses']")
    address = page.url
    page.goto("about:blank")
    page.goto(address)
    assert view(page) == chosen and in_sight(page.locator("#counts"))


def test_back_returns_to_the_same_view(visit, written):
    page = visit(written.path)
    chosen = choose(page)
    page.goto("about:blank")
    page.go_back()
    assert view(page) == chosen
    page.locator("#table-table1 td a").first.click()
    assert view(page) != chosen
    page.go_back()
    page.wait_for_function("cell => document.getElementById('condition').value === cell", arg=CELL)
    assert view(page) == chosen


def test_buttons_save_the_very_files_of_the_study(visit, written, tmp_path):
    page, study = visit(written.path), written.study
    for name in ("table1", "capture"):
        files = [tmp_path / f"{name}.{kind}" for kind in ("csv", "md", "tex")]
        tables.write(name, study.frames, study.context, *files)
        page.goto(f"{written.path.as_uri()}#table-{name}")
        for label, file in (("CSV", files[0]), ("LaTeX", files[2])):
            assert saved(page, f"table-{name}", label) == (file.name, file.read_bytes())
    assert saved(page, "figure-figure3", "PDF") == ("figure3.pdf", b"%PDF-1.4 \xff\x00")
    assert page.locator(".button").count() == 2 * (len(TABLES) + 1) + len(FIGURES) + 2  # with the switches


def test_a_claim_and_table1_lead_to_one_cell_under_one_name_with_one_interval(visit, written):
    page, grid = visit(written.path), written.study.frames["grid"]
    cell = best(grid, "accuracy").cell["cell"]
    joint = grid.row(by_predicate=(pl.col("cell") == cell) & (pl.col("metric") == "joint"), named=True)
    bounds = interval(joint["low_simultaneous"], joint["high_simultaneous"])
    row = rows(page, "table-table1")[1]
    assert (row[1], row[-1]) == (cell, f"{points(joint['delta'])} ({bounds})")
    assert row[5].endswith("†") == joint["flagged"]
    assert all(said in page.text_content("#claim-best_loses_joint") for said in (cell, bounds))
    for links in (page.locator("#claim-best_loses_joint .links"), page.locator("#table-table1 .links").first):
        links.get_by_role("link", name="The grid", exact=True).click()
        assert [row[0] for row in rows(page, "table-grid")] == [cell] * 3
        assert rows(page, "table-grid")[2][4] == bounds and in_sight(page.locator("#table-grid thead th"))
        links.get_by_role("link", name="Figure 3").click()
        assert in_sight(page.locator("#figure-figure3 img"))
        page.select_option("#condition", CELL)
        links.get_by_role("link", name="Responses").click()
        assert page.input_value("#condition") == cell and in_sight(page.locator("#counts"))
    assert page.locator(".claim:not(:has(.links a))").count() == 0
    assert not re.search(
        r"rank \d+ (projection|oblique|Wiener), dose|projection rank \d", page.text_content("main")
    )


def test_a_long_table_sorts_by_number_and_filters_by_whole_names(visit, written):
    page, grid = visit(written.path), written.study.frames["grid"]
    page.goto(f"{written.path.as_uri()}#table-grid")
    page.fill("#table-grid input", "oblique JOINT")
    wanted = grid.filter(operator="oblique", metric="joint").sort("delta")["delta"]
    for expected in (wanted, wanted.reverse()):
        page.locator("#table-grid").get_by_role("button", name="Change").click()
        assert [row[3] for row in rows(page, "table-grid")] == [points(delta) for delta in expected]
    assert page.text_content("#table-grid output") == f"{len(wanted)} of {grid.height} rows"
    page.fill("#table-grid input", "mean_svd-wiener-d1")  # and not -d1.5
    assert {row[0] for row in rows(page, "table-grid")} == {"mean_svd-wiener-d1"}


def test_the_opening_has_the_best_cell_and_calls_no_change_of_six_problems_significant(visit, written):
    page, grid = visit(written.path), written.study.frames["grid"]
    unedited, edit, prompt = page.locator("#results p").all_text_contents()
    cell = best(grid, "accuracy").cell
    assert f"{100 * grid.filter(cell='baseline', metric='joint')['value'][0]:.2f}% joint accuracy" in unedited
    assert cell["cell"] in edit and f"fidelity by {points(cell['fidelity_delta'])} points" in edit
    assert ("(significant" in edit + prompt) == (written.study.problems > 6)
    assert in_sight(page.locator("#results p").last)


def test_no_p_is_written_as_zero(visit, written):
    page = visit(written.path)
    page.goto(f"{written.path.as_uri()}#table-conditions")
    assert (written.study.frames["conditions"]["p"] == 0).any()
    p = {text for row in rows(page, "table-conditions") for text in row[7:9]}
    assert "<0.0050" in p and not any(re.fullmatch(r"<?0(\.0*)?", text) for text in p)


def test_the_first_screen_says_what_was_run_and_terms_are_explained_once_where_they_first_appear(
    visit, written
):
    page, study = visit(written.path), written.study
    facts = page.locator(".facts")
    for fact in (*study.models, "number", "Telugu (te)", f"{study.problems} problems in 11 languages"):
        assert fact in facts.text_content()
    assert in_sight(facts.locator("dd").last) and in_sight(page.get_by_text("Old and new code"))
    assert in_sight(page.get_by_text("0.00 means no change"))
    terms = page.locator(".terms dt").all_text_contents()
    assert len(terms) == len(set(terms)) and terms[:3] == ["Accuracy", "Fidelity", "Joint accuracy"]
    assert {"Robust rule", "The paper's rule"} <= set(terms)
    for claim, term in (
        ("capture_dips", "Capture"),
        ("probe_survives", "Probe"),
        ("best_loses_joint", "Cell"),
        ("best_loses_joint", "Oblique"),
        ("best_loses_joint", "Wiener"),
    ):
        assert term in page.locator(f"#claim-{claim} dt").all_text_contents()


def test_the_probe_claim_gives_its_reason_and_table5_has_its_chance(visit, written):
    page = visit(written.path)
    claim = page.locator("#claim-probe_survives")
    small = written.study.problems < 10
    assert claim.locator(".verdict").text_content() == ("inconclusive" if small else "supported")
    assert claim.locator(".plainly b").text_content().startswith("Too small" if small else "Supported")
    assert ("Too small to tell: 6 problems" in claim.inner_text()) == small
    headers = page.locator("#table-table5 thead").first.locator("th").all_text_contents()
    chance = rows(page, "table-table5")[0][headers.index("Chance (1/L)")]
    assert chance == "0.091" and chance in claim.inner_text() and "Shuffled labels" in headers


@pytest.mark.parametrize(("name", "column"), [("table2", 1), ("table6", 2)])
def test_tables_2_and_6_name_the_seed_and_say_that_there_are_others(visit, written, name, column):
    page = visit(written.path)
    assert page.locator(f"#table-{name} thead tr:last-child th").nth(column).text_content() == "Seed"
    assert {row[column] for row in rows(page, f"table-{name}")} == {"0"}
    assert f"{written.study.instructed[0]} also has seed 1" in page.text_content(f"#table-{name}")


def test_drifted_responses_can_be_asked_for_and_the_map_leads_to_them(visit, written):
    page, run = visit(written.path), written.study.instructed[0]
    page.select_option("#group", f"{run}, seed 0")
    page.select_option("#language", "ja")
    page.select_option("#show", "drifted")
    scores = written.responses.filter(group=f"{run}, seed 0", condition="switch-en")
    drifted = scores.filter(language="ja", faithful=False)["id"]
    problems = set(offered(page, "problem"))
    assert problems and problems <= set(drifted) and f"of {len(drifted)}." in page.text_content("#counts")

    square, german = (
        page.locator("#maps > div:last-child a[title^='Asked in German, answered in English']"),
        scores.filter(language="de"),
    )
    assert (
        abs(float(square.text_content()) - 100 * german["response_language"].eq_missing("en").mean()) <= 0.5
    )
    square.click()
    row = german.row(by_predicate=pl.col("id") == page.input_value("#problem"), named=True)
    assert row["response_language"] == "en" and in_sight(page.locator("#counts"))
    assert pair(page).locator(".response").last.text_content()[-50:] == row["response"][-50:]


def test_each_response_stands_under_the_prompt_that_was_sent(visit, written):
    page, group = visit(written.path), f"{written.study.instructed[0]}, seed 0"
    page.select_option("#group", group)
    page.select_option("#condition", "translate_test-en")
    page.select_option("#language", "de")
    sent = written.responses.filter(
        pl.col("condition").is_in(["native", "translate_test-en"]),
        group=group,
        language="de",
        id=page.input_value("#problem"),
    )
    assert pair(page).locator(".prompt").all_text_contents() == sent["prompt"].to_list()
    assert sent["question"][0] not in pair(page).locator(".sides > div").last.text_content()
    assert pair(page).locator(".question").count() == 0


def test_a_phone_shows_table1s_numbers_a_sign_that_it_scrolls_and_the_menus(visit, written):
    page = visit(written.path)
    page.set_viewport_size({"width": 390, "height": 800})
    page.click("nav a[href='#edits']")
    for column in (3, 4, 5):
        assert in_sight(page.locator(f"#table-table1 tbody tr:nth-child(2) td:nth-child({column})"))
    page.locator("#table-table1 .sideways").first.wait_for()
    pair(page).locator(".response").last.scroll_into_view_if_needed()
    assert in_sight(page.locator("#problem")) and in_sight(page.locator("nav a").last)


def test_dark_mode_is_dark_and_legible(visit, written):
    page = visit(written.path)
    page.emulate_media(color_scheme="dark")
    for part in ("body", "nav", "#table-table1 thead", "#condition", ".verdict", ".notice"):
        colours = page.locator(part).first.evaluate(
            "node => (s => [s.backgroundColor, s.color])(getComputedStyle(node))"
        )
        back, ink = ([int(channel) for channel in re.findall(r"\d+", colour)] for colour in colours)
        assert len(back) == 3 and max(back) < 80 and min(ink) > 150, part


def test_the_papers_study_fits_the_limit_with_every_view_filled(paper):
    assert 18_900_000 < paper.path.stat().st_size <= 19_000_000
    page = paper.path.read_text(encoding="utf-8")
    views = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["views"]
    assert len(views) == 37 * 11 + (5 * 6 + 2 + 4) * 9
    assert min(len(view["pairs"]) for view in views) >= 4
    assert "Beside the published" in page and "as context only" not in page


def test_the_page_opens_with_its_results_then_the_claims_and_has_every_output_and_its_origin(small):
    page = small.path.read_text(encoding="utf-8")
    assert re.findall(r'<section id="(\w+)"', page)[:2] == ["results", "claims"]
    assert page.count('class="verdict inconclusive"') == 7
    expected = [f"table-{name}" for name in TABLES if name != "claims"] + [
        f"figure-{name}" for name in FIGURES
    ]
    expected += ["table-switches", "figure-switches-1", "figure-switches-2"]  # of the best cell, and a run
    assert sorted(re.findall(r'id="((?:table|figure)-[\w-]+)" data-state="run"', page)) == sorted(expected)
    assert "as context only" in page and "Beside the published" not in page and "Not run" not in page
    facts = ("a" * 40, "2.5 h", "2.5 s", "2.2.0", "doses:", "b" * 40, "cuda:0", "bfloat16", "torch 2.13.0")
    assert [fact for fact in facts if fact not in page] == []


def test_responses_stand_side_by_side_as_text(visit, small):
    page = visit(small.path)
    page.select_option("#condition", CELL)
    for language in ("bn", "de", "zh"):
        page.select_option("#language", language)
        page.select_option("#problem", "2")
        both = small.responses.filter(
            pl.col("condition").is_in(["baseline", CELL]), language=language, id="2"
        )
        assert pair(page).locator(".response").all_text_contents() == both["response"].to_list()
        assert pair(page).locator(".prompt").all_text_contents() == [both["prompt"][0]]
        marks = pair(page).locator(".scores span:nth-child(-n+3)").all_text_contents()
        scores = [score for row in both.select("correct", "faithful", "joint").rows() for score in row]
        assert [mark.startswith("✓") for mark in marks] == scores
    page.select_option("#group", f"{HTML}, seed 0")
    assert pair(page).locator(".sides h3").all_text_contents() == ["native", "switch-en"]
    assert page.text_content(".note") == HTML
    assert page.evaluate("[window.ran, document.scripts.length]") == [None, 2]
    assert page.locator("#injected").count() == 0


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("group=x", ["run “x”"]),
        ("condition=__proto__", ["condition “__proto__”"]),
        ("group=grid&condition=switch-en", ["condition “switch-en”"]),
        (f"condition={CELL}&language=yo", ["language “yo”", CELL]),
        ("language=de&problem=999", ["problem “999”", "German"]),
        ("language=de&problem=1&sample=2", ["sample “2”"]),
        ("show=after:", ["filter “after:”"]),
        ("language=de&show=answered:yo&problem=1", ["problem “1”", "not among"]),
    ],
)
def test_a_link_to_what_the_page_lacks_gets_a_message_and_no_other_response(visit, small, query, said):
    page = visit(small.path)
    page.goto(f"{small.path.as_uri()}#responses?{query}")
    message = page.locator("#responses .missing")
    assert all(part in message.text_content() for part in said) and in_sight(message)
    assert pair(page).text_content() == page.text_content("#counts") == ""
    message.get_by_role("link").click()
    assert message.is_hidden() and "against" in page.text_content("#counts")


def test_a_link_to_a_missing_map_or_section_gets_a_message(visit, small):
    page = visit(small.path)
    page.goto(f"{small.path.as_uri()}#drift?condition=gone")
    assert in_sight(page.locator("#drift .missing")) and page.is_hidden("#maps")
    page.goto(f"{small.path.as_uri()}#gone%")
    assert in_sight(page.locator("#no-anchor")) and "“gone%”" in page.text_content("#no-anchor")
    page.goto(f"{small.path.as_uri()}#responses?condition=switch-en")  # a run need not be named
    assert page.locator(".missing:visible, #no-anchor:visible").count() == 0


def test_after_a_link_tab_goes_on_from_its_target_and_buttons_step_through_the_problems(visit, small):
    page = visit(small.path)
    for link, target in [
        ("nav a[href='#edits']", "#edits"),
        ("#claim-best_loses_joint a[href^='#table-grid']", "#table-grid"),
        ("#maps a", "#controls"),
        ("nav a[href='#responses']", "#controls"),
    ]:
        page.locator(link).first.press("Enter")
        page.keyboard.press("Tab")
        assert page.locator(f"{target} :focus").count() == 1 and in_sight(page.locator(":focus")), link
    page.select_option("#show", "all")
    page.select_option("#problem", "0")
    for button, problem in [("previous", "0"), ("next", "1"), ("next", "2"), ("previous", "1")]:
        page.press(f"#{button}", "Enter")
        assert (
            pair(page).text_content().startswith(f"Problem {problem},") and f"problem={problem}" in page.url
        )
        assert page.locator(f"#{button}:focus").count() == 1


def test_filters_and_orders_survive_back_and_being_sent_and_know_names_and_minus_signs(visit, small):
    page, changes = visit(small.path), small.study.frames["grid_by_language"]
    page.goto(f"{small.path.as_uri()}#table-grid")
    fall = points(changes.filter(pl.col("delta") < 0, language="es")["delta"][0])
    page.locator("#table-grid").get_by_role("button", name="Change").click()
    page.fill("#table-grid input", "oblique")
    page.click("#table-grid_by_language summary")
    page.fill("#table-grid_by_language input", f"Spanish {fall.replace('−', '-')}")
    tables = [rows(page, anchor) for anchor in ("table-grid", "table-grid_by_language")]
    assert tables[1] and all(row[0] == "es" and fall in "".join(row) for row in tables[1])
    address = page.url
    page.locator("#claim-best_loses_joint a[href^='#table-grid']").first.click()
    assert rows(page, "table-grid") != tables[0]
    page.go_back()
    page.wait_for_function("document.querySelector('#table-grid input').value === 'oblique'")
    assert [rows(page, anchor) for anchor in ("table-grid", "table-grid_by_language")] == tables
    page.goto("about:blank")
    page.goto(address)
    assert [rows(page, anchor) for anchor in ("table-grid", "table-grid_by_language")] == tables
    assert in_sight(page.locator("#table-grid_by_language input"))


def test_each_count_opens_its_responses(visit, small):
    assert miscounted(visit(small.path)) == []


def test_a_filter_knows_a_seed_from_a_count_and_the_buttons_save_what_it_leaves(visit, written):
    page, run = visit(written.path), written.study.instructed[0]
    page.goto(f"{written.path.as_uri()}#table-drift")
    page.fill("#table-drift input", "switch-en seed 1")
    seen = rows(page, "table-drift")
    assert {(row[0][-6:], row[1]) for row in seen} == {("seed 1", "switch-en")} and run in "".join(
        r[0] for r in seen
    )
    name, text = saved(page, "table-drift", "CSV")
    table = pl.read_csv(text, infer_schema=False)
    assert name == "drift-switch-en-seed-1.csv" and [list(row[:6]) for row in table.rows()] == seen
    assert set(table.get_column("note", default=[None])) == {written.study.note}
    latex = saved(page, "table-drift", "LaTeX")[1].decode()
    assert latex.count("seed 1 & switch-en") == latex.count(", seed ") == len(seen)
    assert latex.count("\\begin{tabular}") == latex.count("\\end{tabular}") == latex.count("\\bottomrule") > 0
    page.fill("#table-drift input", "")
    assert saved(page, "table-drift", "CSV")[0] == "drift.csv"


def test_the_focus_stays_below_a_tables_header_and_the_address_follows_the_reader(visit, small):
    page = visit(small.path)
    page.goto(f"{small.path.as_uri()}#table-grid_by_language")
    page.locator("#table-grid_by_language").get_by_role("button", name="Change").click()
    page.locator("#table-grid_by_language td a").nth(60).focus()
    for _ in range(25):
        page.keyboard.press("Shift+Tab")
        assert in_sight(page.locator(":focus"))
    page.evaluate("document.getElementById('responses').scrollIntoView()")
    page.wait_for_function("() => location.hash.startsWith('#responses')")
    address = page.url
    page.goto("about:blank")
    page.goto(address)
    assert "sort.table-grid_by_language" in address and in_sight(page.locator("#counts"))


def test_a_map_is_saved_as_it_is_shown(visit, small):
    page = visit(small.path)
    name, svg = saved(page, "maps", "SVG")
    drawn = [node.text for node in ElementTree.fromstring(svg) if node.text]
    shown = page.locator("#maps table").first.locator("th, td").all_text_contents()
    assert name == "answered-grid-baseline.svg" and drawn[2:] == [HTML, *filter(None, shown)]
    picture = imread(io.BytesIO(saved(page, "maps", "PNG")[1]))
    assert picture.shape[1] > 1000 and picture[..., :3].std() > 0.05


def test_on_a_phone_numbers_keep_their_labels_and_the_bars_are_thin(visit, small):
    page = visit(small.path)
    page.set_viewport_size({"width": 390, "height": 720})
    for anchor in ("table-table1", "table-grid_by_language", "table-conditions", "table-probes"):
        page.goto(f"{small.path.as_uri()}#{anchor}")
        page.locator(f"#{anchor} .pinned").first.wait_for()
        box = page.locator(f"#{anchor} .scroll").first
        row = box.locator("tbody tr").nth(1)
        row.locator("td").last.evaluate("cell => cell.scrollIntoView({block: 'center', inline: 'end'})")
        assert box.evaluate("box => box.scrollLeft") > 0
        labels = row.locator(".pinned").all()
        assert len(labels) > 1 and all(map(in_sight, [*labels, row.locator("td").last])), anchor
    page.goto(f"{small.path.as_uri()}#responses")
    pair(page).locator(".response").last.scroll_into_view_if_needed()
    stepper = page.locator(".stepper").bounding_box()
    assert in_sight(page.locator("#next")) and stepper["y"] + stepper["height"] < 100


def test_names_are_whole_in_their_menus(visit, paper):
    page = visit(paper.path)
    page.select_option("#group", "Qwen3 (non-thinking), seed 0")
    menus = [page.locator(f"#{name}") for name in ("group", "condition", "language", "show", "problem")]
    needed = """menu => {
        menu.style.width = "max-content";
        const width = menu.offsetWidth;
        menu.style.width = "";
        return width;
    }"""
    for menu in menus:
        assert menu.evaluate(needed) <= menu.bounding_box()["width"] + 1, menu


def test_on_a_phone_each_menu_grows_to_hold_its_whole_choice(visit, small):
    page = visit(small.path)
    page.set_viewport_size({"width": 375, "height": 720})
    menus = [page.locator(f"#{name}") for name in ("condition", "language", "show", "problem")]
    before = [menu.bounding_box()["height"] for menu in menus]
    wide = page.add_style_tag(content=".menus > div::after { letter-spacing: 60px }")  # so that each wraps
    written = """menu => {
        const style = getComputedStyle(menu.parentNode, "::after");
        const [height, width] = [style.height, style.width].map(parseFloat);
        const fits = height <= menu.offsetHeight && width <= menu.offsetWidth;
        return [JSON.parse(style.content), fits];
    }"""
    for menu, height in zip(menus, before, strict=True):
        assert menu.evaluate(written) == [menu.locator("option:checked").text_content(), True], menu
        assert menu.bounding_box()["height"] > height + 10, menu
    wide.evaluate("style => style.remove()")  # the next test gets the same page


@pytest.mark.parametrize("width", [1280, 390])
def test_nothing_sticks_out_of_the_page_or_its_box(visit, small, width):
    page = visit(small.path)
    page.set_viewport_size({"width": width, "height": 900})
    assert sticking_out(page) == []


def test_a_verdict_that_depends_on_the_scoring_rule_or_on_doubt_is_in_plain_sight(visit, tmp_path):
    study = synthetic.small(problems=100, picked=(Cell("mean_svd", "projection", 3, 1),))
    frames = study.frames | {"grid_other_rule": replace(study, effect=0).frames["grid"]}
    frames["grid"] = frames["grid"].with_columns(delta_if_misread=0.0, doubtful=0.3, doubtful_delta=0.2)
    page = visit(write(study, study.responses(), tmp_path, frames).path)
    said = page.inner_text("#claim-best_loses_joint")
    assert said.startswith("supported, but flagged") and "robust scoring rule: inconclusive" in said
    assert "no accuracy gain to trade for" in said
    assert "robust scoring rule: also" in page.inner_text("#claim-switches_trade")


def test_an_audits_row_and_a_control_lead_to_their_own_responses(visit, tmp_path):
    study = synthetic.small(picked=(Cell("mean_svd", "projection", 3, 1),))
    own, control = study.responses(), study.frames["controls"].drop_nulls("p")["cell"][0]
    controls = own.filter(group="grid", condition="baseline").with_columns(condition=pl.lit(control))
    rescored = own.with_columns(answer=777.0)
    page = study_page(
        study.frames,
        study.context,
        pictures(tmp_path),
        study.provenance,
        pl.concat([own, controls]),
        rescored,
    )
    page.save(tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    for rule in (study.context.rule, study.context.other_rule):
        page.locator(f"#table-scorer_audit tr:has(td:text-is('{rule}')) a").first.click()
        assert ("answer 777" in pair(page).text_content()) == (rule == study.context.other_rule)
    page.locator("#table-controls").get_by_role("link", name=control, exact=True).first.click()
    assert pair(page).locator(".sides h3").all_text_contents() == ["baseline", control]


def test_a_study_without_responses_says_so(visit, small, tmp_path):
    frames = {name: rows.clear() for name, rows in small.study.frames.items()}
    page = visit(write(small.study, small.responses.clear(), tmp_path, frames).path)
    assert page.is_visible("#no-responses") and not page.is_visible("#controls")


def test_one_cell_of_new_parts_in_other_languages_with_no_controls_and_no_prompts(visit, tmp_path):
    cell = Cell("my_lda", "clamp", 2, 0.7)
    study = synthetic.small(picked=(cell,))
    renamed = {"de": "pt-BR", "te": "yo"}
    frames = {name: rows for name, rows in study.frames.items() if name not in ("controls", "search")}
    responses = (
        study.responses()
        .drop("prompt")
        .with_columns(pl.col("language", "response_language").replace(renamed))
    )
    responses = responses.with_columns(answer=pl.lit("Lagos"), gold=pl.lit(["Lagos", "Èkó"]))
    page = visit(write(study, responses, tmp_path, frames).path)
    assert [row[1] for row in rows(page, "table-table1")] == ["baseline", cell.name, cell.name]
    not_run = page.locator("[data-state=not-run]:not(:has(table, .button))")
    assert not_run.evaluate_all("nodes => nodes.map(node => node.id)") == ["table-controls", "table-search"]
    page.select_option("#language", label="Yoruba")
    assert all(
        said in pair(page).text_content() for said in ("Lagos / Èkó", "answer Lagos", "is not recorded")
    )
    assert "Portuguese" in page.text_content("#maps")
    by_dose, _ = figures.draw("figure5", frames, study.context).axes
    assert (by_dose.get_xlabel(), by_dose.get_yticklabels()[0].get_text()) == (
        "Dose (rank 2)",
        "my_lda, clamp",
    )
    assert cell.name in figures.draw("figure3", frames, study.context).axes[0].texts[0].get_text()


def test_a_task_without_gold_is_shown_in_fidelity(visit, small, tmp_path):
    study = small.study
    frames = {
        name: rows.filter(metric="fidelity") if "metric" in rows.columns else rows
        for name, rows in study.frames.items()
    }
    responses = small.responses.with_columns(**dict.fromkeys(["gold", "answer", "correct", "joint"]))
    page = visit(write(study, responses, tmp_path, frames).path)
    assert [row[0] for row in rows(page, "table-table1")] == ["Baseline", "Best fidelity"]
    assert pair(page).locator(".scores").first.locator(".good, .bad").count() == 1
    assert "no right answers" in page.text_content("#figure-figure5")
    assert (
        figures.draw("figure5", frames, study.context).axes[-1].get_ylabel() == "Change in fidelity\n(points)"
    )


def test_the_representation_report_needs_no_generation(visit, small, tmp_path):
    specs = {f"table-{n}": s for n, s in TABLES.items()} | {f"figure-{n}": s for n, s in FIGURES.items()}
    specs = {anchor: spec for anchor, spec in specs.items() if spec.representation}
    frames = {name: small.study.frames[name] for spec in specs.values() for name in spec.sources}
    drawn = {name: path for name, path in pictures(tmp_path).items() if FIGURES[name].representation}
    context = replace(small.study.context, paper_models={HTML: "Qwen2.5"})
    study_page(frames, context, drawn, small.study.provenance).save(tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert set(page.locator("[data-state]").evaluate_all("nodes => nodes.map(node => node.id)")) == set(specs)
    assert page.locator(".claim").count() == 3 and page.locator("#explorer").count() == 0
    assert saved(page, "claims", "CSV")[1].decode().count("inconclusive,") == 3
    assert broken_links(page) == []
