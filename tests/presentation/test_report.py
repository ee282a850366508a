import json
import re
import shutil

import polars as pl
import pytest
from matplotlib.image import imsave

import synthetic
from langspan.presentation import report
from langspan.presentation.catalogue import FIGURES, TABLES

HTML = '</script><script>window.ran = 1</script><img id="injected" src=x onerror="window.ran = 1"><!-- &amp;'


def write(study, responses, folder, frames=None):
    picture = folder / "figure.png"
    imsave(picture, [[0, 1] * 1000] * 500)
    record = {"path": study.note or "someone/model", "revision": "a" * 40, "layers": 6, "width": 8}
    provenance = {
        "config": {"note": study.note, "grid": {"doses": list(study.doses)}},
        "models": dict.fromkeys(study.models, record),
        "versions": {"polars": "2.2.0"},
        "seconds": {"activations": 9000, "tables": 2.5},
    }
    path = folder / "report.html"
    pictures = dict.fromkeys(FIGURES, picture)
    report.write(path, frames or study.frames, study.context, pictures, responses, provenance)
    return path


@pytest.fixture(scope="module")
def study():
    """All eleven languages, with HTML wherever a user or a model can put text."""
    runs = {HTML: (HTML, None, "someone/tiny")}
    return synthetic.small(languages=synthetic.LANGUAGES, models={HTML: 6}, runs=runs, note=HTML)


@pytest.fixture(scope="module")
def responses(study):
    return study.responses().with_columns(
        pl.col("question", "response") + HTML + "8" * 400, gold=pl.lit(HTML)
    )


@pytest.fixture(scope="module")
def chromium():
    executable = shutil.which("chromium")
    if not executable:
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=executable, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    """Open a report offline. A script error or a request for any other file fails the test."""
    context, faults = chromium.new_context(offline=True, viewport={"width": 1280, "height": 900}), []

    def open_page(path):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert faults == []


@pytest.fixture(scope="module")
def written(study, responses, tmp_path_factory):
    return write(study, responses, tmp_path_factory.mktemp("report"))


def test_the_page_opens_with_the_claims_and_has_every_output(written):
    page = written.read_text(encoding="utf-8")
    assert re.search(r'<section id="(\w+)"', page)[1] == "claims"
    assert page.count('class="verdict inconclusive"') == 7
    expected = [f"table-{name}" for name in TABLES if name != "claims"] + [
        f"figure-{name}" for name in FIGURES
    ]
    assert sorted(re.findall(r'id="((?:table|figure)-\w+)"', page)) == sorted(expected)
    assert "as context only" in page and "Beside the published" not in page
    assert all(fact in page for fact in ("a" * 40, "2.5 h", "2.5 s", "2.2.0", "doses:"))
    assert "Not run" not in page


def test_without_the_extended_target_the_page_says_what_is_missing(study, responses, tmp_path):
    frames = {name: rows for name, rows in study.frames.items() if name not in ("controls", "search")}
    assert write(study, responses, tmp_path, frames).read_text(encoding="utf-8").count("Not run") == 2


def test_the_papers_cells_languages_and_runs_fit_the_limit_with_every_view_filled(tmp_path):
    study = synthetic.Study(problems=20)  # already more text than fits; more problems would only be left out
    path = write(study, study.responses(words=(400, 500)), tmp_path)
    assert 18_900_000 < path.stat().st_size <= 19_000_000
    page = path.read_text(encoding="utf-8")
    views = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["views"]
    assert len(views) == 37 * 11 + (5 * 6 + 2 + 4) * 9
    assert min(len(view["pairs"]) for view in views) >= 4
    assert "Beside the published" in page and "as context only" not in page


def test_the_browser_sets_each_languages_responses_side_by_side_as_text(visit, written, responses):
    page, cell = visit(written), "diffpca-oblique-r4-d1"
    page.select_option("#condition", cell)
    for language in synthetic.LANGUAGES:
        page.select_option("#language", language)
        page.select_option("#problem", "2")
        rows = responses.filter(pl.col("condition").is_in(["baseline", cell]), language=language, id="2")
        assert page.locator("#pair .response").all_text_contents() == rows["response"].to_list()
        assert page.text_content("#pair .question") == rows["question"][0]
        marks = page.locator("#pair .scores span:nth-child(-n+3)").all_text_contents()
        scores = [score for row in rows.select("correct", "faithful", "joint").rows() for score in row]
        assert [mark.startswith("✓") for mark in marks] == scores
    page.select_option("#group", f"{HTML}, seed 0")
    assert page.locator("#pair .sides h3").all_text_contents() == ["native", "switch-en"]
    assert page.text_content(".note") == HTML
    assert page.evaluate("[window.ran, document.scripts.length]") == [None, 2]
    assert page.locator("#injected").count() == 0


def test_the_map_shows_where_a_language_went(visit, study, responses, tmp_path):
    shares = {"te": 0.25, "en": 0.746, "unidentified": 0.004}
    rows = [("grid", "diffpca-oblique-r4-d1", "te", code, 1, share) for code, share in shares.items()]
    drift = pl.DataFrame(rows, schema=study.frames["drift"].schema, orient="row")
    page = visit(write(study, responses, tmp_path, study.frames | {"drift": drift}))
    page.select_option("#condition", "diffpca-oblique-r4-d1")
    cells = page.locator("#maps > div:last-child :is(th, td)").all_text_contents()
    assert cells == ["", "te", "en", "?", "Telugu", "25", "75", "<1"]


@pytest.mark.parametrize("width", [1280, 390])
def test_nothing_sticks_out_of_the_page_or_its_box(visit, written, width):
    page = visit(written)
    page.set_viewport_size({"width": width, "height": 900})
    overflowing = page.evaluate(
        """() => {
            document.querySelectorAll("details").forEach((details) => (details.open = true));
            return [...document.querySelectorAll("html, .text, .claim, figcaption, pre")]
                .filter((node) => node.scrollWidth > node.clientWidth)
                .map((node) => node.tagName + " " + node.className);
        }"""
    )
    assert overflowing == []


def test_a_study_without_responses_says_so(visit, study, responses, tmp_path):
    frames = {name: rows.clear() for name, rows in study.frames.items()}
    page = visit(write(study, responses.clear(), tmp_path, frames))
    assert page.is_visible("#no-responses") and not page.is_visible("#explorer")
