"""The claims and their verdicts as a table."""

import polars as pl

from langspan.presentation import Context
from langspan.presentation.claims import Finding, judge
from langspan.presentation.tables.layout import Column, Table
from langspan.presentation.views import Frames
from langspan.presentation.wording import Row, plain


def _prose(header: str, name: str, share: float) -> Column:
    return Column(header, lambda row: plain(row[name]), numeric=False, prose=share)


def _verdict(row: Row) -> str:
    return f"{row['verdict']}, but flagged" if row["flagged"] else row["verdict"]


def _under(rule: str, finding: Finding | None) -> dict[str, str | None]:
    return {
        f"verdict_{rule}": str(finding.verdict) if finding else None,
        f"evidence_{rule}": " ".join(finding.evidence) if finding else None,
    }


def claims(frames: Frames, context: Context) -> Table:
    """The paper's claims, each with this study's evidence and a verdict by a fixed rule."""
    data = pl.DataFrame(
        {
            "claim": claim.name,
            "statement": claim.statement,
            "verdict": str(finding.verdict),
            "evidence": " ".join(finding.evidence),
            "rule": claim.rule,
            **_under(context.other_rule, finding.rescored),
            **_under(context.rule, finding if finding.rescored else None),
            "flagged": finding.flagged,
        }
        for claim, finding in judge(frames, context)
    )
    other = f"verdict_{context.other_rule}"
    scored = data[other].is_not_null().any()
    columns = [
        _prose("Claim", "statement", 0.15),
        Column("Verdict", _verdict, numeric=False, prose=0.11),
        *([_prose(f"Under the {context.other_rule} rule", other, 0.11)] if scored else []),
        _prose("Evidence", "evidence", 0.3),
        _prose("Rule", "rule", 0.26),
    ]
    note = f"The verdict and evidence on responses are under the {context.rule} scoring rule."
    return Table(data, columns, [note] if scored else [])
