"""The page of graded answers, in a browser."""

import pytest

import langspan
from pages import broken_links, miscounted, offered, pair

GERMAN = "Die Stadt liegt an einem großen Fluss und ist für ihre alten Brücken bekannt."


@pytest.mark.filterwarnings("ignore::langspan.errors.LangspanWarning")
def test_the_page_speaks_of_grades_and_never_of_right_and_wrong(visit, tmp_path):
    rows = [
        {"id": n, "language": "de", "condition": name, "response": GERMAN, "judge": grade if n else None}
        for name, grade in (("base", 2), ("tuned", 4))
        for n in range(12)
    ]
    langspan.report(rows, "base", correct_column="judge", correct_range="1,5").save(tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert broken_links(page) == [] and miscounted(page) == []
    page.click(".finding .links >> text=Responses")
    scores = pair(page).locator(".scores").all_text_contents()
    assert "grade 25 of 100" in scores[0] and "grade 75 of 100" in scores[1]
    assert "grade rose" in " ".join(offered(page, "show").values())
    text = page.inner_text("body").lower()
    assert [word for word in ("accuracy", "turned right", "now correct") if word in text] == []
