"""The options that tell a reader of `compare`'s page what was compared."""

from pathlib import Path

import polars as pl

from answering import GERMAN, responses


def test_the_page_has_the_users_lines_and_the_audited_changes(run):
    for name, right in (("a", 10), ("b", 30)):
        responses(GERMAN, right, 40).write_csv(f"{name}.csv")
    run("audit a.csv b.csv --size 80 --out s.csv")
    sheet = pl.read_csv("s.csv", infer_schema=False)
    sheet.with_columns(correct=0, response_language=pl.lit("de")).write_csv("s.csv")
    run("compare a.csv b.csv --baseline a --audit s.csv --about Ours --describe b=Tuned --report p.html")
    page = Path("p.html").read_text(encoding="utf-8")
    expected = (
        *('<p class="about">Ours</p>', "<dt>b</dt><dd>Tuned</dd>"),
        "after the audit, no significant change in accuracy",
        *("all before the audit", "Audited change", 'id="figure-changes"', "<dt>Audit</dt>"),
    )
    assert [text for text in expected if text not in page] == []
