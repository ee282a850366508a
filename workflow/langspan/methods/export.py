"""Files whose names only the outcome tells: the winning edit in each language, and a page's figures."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from langspan.methods.outcome import Outcome
from langspan.stages.arms import arm_edits, still_answering
from langspan.stages.edits import export_edits
from langspan.stages.inputs import Inputs
from langspan.storage import atomic, write_text
from langspan.storage.output_records import read_record, record_path, write_record
from langspan.study.settings import Shard

if TYPE_CHECKING:
    from langspan.presentation.report import Page


def export_winner(
    found: Outcome,
    shards: Sequence[Shard],
    inputs: Inputs,
    places: Mapping[str, Any],
    named_in: Path,
    made_by: Mapping[str, Any],
) -> None:
    """Write the winner's name into a file, and beside it its edits if it has any, for an earlier winner's."""
    folder, results = named_in.parent, inputs.results
    _remove_ours(results, folder.glob("*.safetensors"))
    record = {"rule": made_by["rule"], "made_with": named_in.relative_to(results).as_posix()}
    for settings in (still_answering(shard.with_arms([found.winner]), inputs) for shard in shards):
        if edits := arm_edits(settings, inputs, **places):
            facts = {"winner": found.winner, "confirmed": found.confirmation["confirmed"].item()}
            facts["settings"] = settings.arms[found.winner].model_dump(mode="json", exclude_none=True)
            path = folder / f"{settings.languages[0]}.safetensors"
            export_edits(edits[found.winner], path, settings.model, inputs, {**made_by, **facts})
            write_record(results, path, record)
    write_text(f"{found.winner}\n", named_in)


def export_exhibits(page: "Page", saved_as: Path, results: Path, rule: str) -> None:
    """Beside a page, write its figures and its table for a paper, in place of an earlier page's."""
    folder = saved_as.parent
    files: dict[Path, bytes] = {}
    _remove_ours(results, [*folder.glob("figures/*"), *folder.glob("results.*")])
    for exhibit in page.exhibits:
        files |= {folder / name: content for name, content in exhibit.for_paper.items()}
        if exhibit.png:
            ((name, pdf),) = exhibit.files.items()
            path = folder / "figures" / name
            files |= {path: pdf, path.with_suffix(".png"): exhibit.png}
    for path, content in files.items():
        with atomic(path) as scratch:
            scratch.write_bytes(content)
        write_record(results, path, {"rule": rule, "made_with": saved_as.relative_to(results).as_posix()})


def _remove_ours(results: Path, paths: Iterable[Path]) -> None:
    for path in paths:
        if read_record(results, path):  # a file that the user put there, or has changed, has none
            path.unlink()
            record_path(results, path).unlink()
