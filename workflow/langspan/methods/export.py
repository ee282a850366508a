"""Writes the winning edit of a user's methods, a file per language."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from langspan.methods.outcome import Outcome
from langspan.stages.arms import arm_edits, still_answering
from langspan.stages.edits import export_edits
from langspan.stages.inputs import Inputs
from langspan.storage import write_text
from langspan.storage.output_records import read_record, record_path, write_record
from langspan.study.settings import Shard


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
    for path in folder.glob("*.safetensors"):
        if read_record(results, path):  # a file that the user put there, or has changed, has none
            path.unlink()
            record_path(results, path).unlink()
    record = {"rule": made_by["rule"], "made_with": named_in.relative_to(results).as_posix()}
    for settings in (still_answering(shard.with_arms([found.winner]), inputs) for shard in shards):
        if edits := arm_edits(settings, inputs, **places):
            facts = {"winner": found.winner, "confirmed": found.confirmation["confirmed"].item()}
            facts["settings"] = settings.arms[found.winner].model_dump(mode="json", exclude_none=True)
            path = folder / f"{settings.languages[0]}.safetensors"
            export_edits(edits[found.winner], path, settings.model, inputs, {**made_by, **facts})
            write_record(results, path, record)
    write_text(f"{found.winner}\n", named_in)
