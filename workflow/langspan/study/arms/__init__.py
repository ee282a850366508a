"""The kinds of arm. Each is one module with a `Kind` in it, and one line of `KINDS`.

The config's keys, its reference page, the built-in baselines and the report's words all follow from that.
"""

from langspan.study.arms import (
    adapters,
    cells,
    edits,
    instruction,
    neurons,
    prefix,
    script,
    system,
    translate,
    vector,
)
from langspan.study.arms.kind import Kind

KINDS: list[type[Kind]] = [
    system.System,
    instruction.Instruction,
    prefix.ForcedPrefix,
    script.OnlyScript,
    translate.Translate,
    vector.SteeringVector,
    edits.SavedEdits,
    cells.PaperCells,
    neurons.Neurons,
    adapters.Adapters,
]
