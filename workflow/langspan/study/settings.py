"""A costly job's settings are one frozen value, from which `stages.keys` computes its keys in the store."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from langspan.data.generation import BASELINE, Decoding, Prefix, Script
from langspan.study.cells import MOST_ALPHA, Cell, search_pairs

TYPICAL_RESPONSE = 3000  # tokens: an assumption for sizing jobs whose limit is far higher
Phase = Literal["prefill", "decode", "all"]
Words = Mapping[str, Mapping[str, str]]  # by language: its `name` and its answer `keyword`


class Frozen(BaseModel):
    """A value that reaches its job as JSON data, and is checked there. A field that it lacks is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Served(Frozen):
    """The settings of a server that can change a response. At its `url` it says what it serves."""

    kind: str
    url: str | None = None
    model: str | None = None
    command: tuple[str, ...] | None = None


class ModelSetup(Frozen):
    """One of the study's models, as a job runs it. Reasoning marks and servers affect only responses.

    `adapter` is the digest of one that an arm puts on it.
    """

    name: str
    thinking: bool | None = None
    dtype: str | None = None
    chat_template: bool = True
    reasoning_marks: tuple[str, str] | None = None
    server: Served | None = None
    adapter: str | None = None


class DumpSettings(Frozen):
    """A job that stores one corpus's activations. `keywords` end the prompts of `eval`, by language."""

    model: ModelSetup
    role: Literal["fit", "eval"]
    keywords: Mapping[str, str]


class Fit(Frozen):
    """What an edit is fitted from. This is all that a steering vector needs."""

    model: ModelSetup
    languages: tuple[str, ...]


class BandFit(Fit):
    """What a cell's edit is fitted from."""

    bands: tuple[int, int, int]
    shrinkage: float


class Fitted(Frozen):
    """A cell's edit, whatever its dose."""

    subspace: str
    operator: str
    rank: int | None = None
    seed: int | None = None

    @classmethod
    def of(cls, cell: Cell, seed: int) -> "Fitted":
        """The paper's data-driven estimators draw no random numbers, so they have no seed."""
        own = None if cell.subspace in ("mean_svd", "diffpca", "activation_pca") else seed
        return cls(subspace=cell.subspace, operator=cell.operator, rank=cell.rank, seed=own)


class EditsSettings(Frozen):
    """A job that fits edits. The blocks are divided among jobs, and `share` is (this one, their number)."""

    fit: BandFit
    edits: Mapping[str, Fitted]
    share: tuple[int, int]


class Dosed(Frozen):
    """A fitted edit at fixed `strengths`, or with `strength` scaled to a `dose` or to another's energy."""

    edit: Fitted
    strengths: tuple[float, float] | None = None
    strength: float | None = None
    dose: float | None = None
    matched_to: Fitted | None = None
    most: float = MOST_ALPHA


class Vector(Frozen):
    """A steering vector that the study fits. Without `blocks`, a scan is yet to place it."""

    vector: str
    against: str | None = None
    blocks: tuple[int, ...]
    strength: float
    phase: Phase


class Loaded(Frozen):
    """Edits from a user's file. `content` has each block's digest."""

    content: Mapping[str, str]
    strength: float
    phase: Phase | None = None


class Adapter(Frozen):
    """A LoRA adapter's folder, and the digest of its files."""

    folder: str
    content: str


class Translation(Frozen):
    """The requests to translate the problem and the response, each with `{text}` in its place."""

    problem: str | None = None
    response: str
    steps: int = Field(1, exclude=True)  # for each problem, at most: it only sizes jobs


class ArmSettings(Frozen):
    """One arm of a generation job. `again` marks the noise floor, which is the baseline in other batches.

    A user's arm also says where its edits are: in a `cell` of the schedule, a `file`, or a vector's `fit`.
    That is also what its share of `neurons` is found from. `rewrites` has the config keys of each kind
    that changes requests by itself.
    """

    edits: Dosed | Vector | Loaded | None = None
    condition: str | None = None
    system: str | None = None
    again: bool = False
    cell: str | None = None
    file: str | None = None
    fit: Fit | None = None
    instruction: str | None = None
    prefix: Prefix | None = None
    script: Script | None = None
    translate: Translation | None = None
    neurons: float | None = None
    adapter: Adapter | None = None
    rewrites: Mapping[str, Mapping[str, Any]] | None = None

    @property
    def scans(self) -> bool:
        """Whether it has a vector that a scan is yet to place."""
        return isinstance(self.edits, Vector) and not self.edits.blocks

    def placed(self, block: int, strength: float) -> Self:
        """With its vector at this block and strength."""
        assert self.edits
        return self.but(edits=self.edits.but(blocks=(block,), strength=strength))


class Shard(Frozen):
    """A slice of an experiment, for one job: every arm, under every condition, in every language.

    `family` names the experiment, and `problems` are positions in the corpus. In later rounds at most
    `most_arms` of the arms still answer. The responses go to `responses/<family>/<name>.parquet`.
    Each has `samples`, with the seeds from `seed` on.
    """

    family: str
    name: str
    model: ModelSetup
    decoding: Decoding
    arms: Mapping[str, ArmSettings]
    fit: BandFit | None = None
    conditions: tuple[str, ...]
    languages: tuple[str, ...]
    problems: tuple[int, ...] = ()
    examples: int
    words: Words
    run: str | None = None
    group: str | None = None  # its model, where each of several has a baseline
    seed: int = 0
    samples: int = 1
    round: int = 0
    most_arms: int | None = None
    engine: str | None = None  # in place of the study's

    def with_arms(self, names: Sequence[str]) -> Self:
        return self.but(arms={name: arm for name, arm in self.arms.items() if name in names})

    def model_of(self, arm: ArmSettings) -> ModelSetup:
        return self.model.but(adapter=arm.adapter.content) if arm.adapter else self.model

    def under(self, condition: str) -> dict[str, ArmSettings]:
        """The arms under one of the `conditions`, by their names in a table. A run's is the condition's."""
        return {
            condition if self.run else name: arm.but(condition=arm.condition or condition)
            for name, arm in self.arms.items()
        }

    @property
    def compared(self) -> dict[str, ArmSettings]:
        """The arms under all of the `conditions`."""
        return {name: arm for condition in self.conditions for name, arm in self.under(condition).items()}

    @property
    def answering_arms(self) -> int:
        return min(len(self.arms), self.most_arms or len(self.arms))

    @property
    def generations(self) -> int:
        return self.answering_arms * len(self.conditions) * self._responses

    @property
    def _responses(self) -> int:
        """Of one arm under one condition."""
        return len(self.languages) * len(self.problems) * self.samples

    @property
    def expected_tokens(self) -> int:
        """Generated tokens, translations too, at the limit or at `TYPICAL_RESPONSE`, whichever is less."""
        steps = sorted((arm.translate.steps for arm in self.arms.values() if arm.translate), reverse=True)
        translating = self.answering_arms - (BASELINE in self.arms)
        translations = sum(steps[:translating]) * self._responses
        return (self.generations + translations) * min(self.decoding.max_new_tokens, TYPICAL_RESPONSE)


class Search(Frozen):
    """The search's pairs of `strengths`, which are the same in every language."""

    strengths: tuple[float, ...]
    rank: int
    languages: tuple[str, ...]


class ScheduleSettings(Frozen):
    """A job that sets edits' strengths: `cells` to calibrate, controls' `matches`, or a `search`."""

    strength: float = 0
    cells: tuple[Cell, ...] = ()
    matches: tuple[tuple[Cell, Cell], ...] = ()
    most: float = MOST_ALPHA
    search: Search | None = None

    def arms(self, seed: int) -> dict[str, Dosed]:
        """The edited arms by name. Dose 1 has the reference strengths; other doses are scaled from them."""
        arms = {}
        for cell in self.cells:
            if cell.dose == 1:
                arms[cell.name] = Dosed(edit=Fitted.of(cell, seed), strengths=(self.strength, -self.strength))
            else:
                arms[cell.name] = Dosed(edit=Fitted.of(cell, seed), strength=self.strength, dose=cell.dose)
        for control, target in self.matches:
            edit, other = Fitted.of(control, seed), Fitted.of(target, seed)
            matched = Dosed(edit=edit, strength=self.strength, matched_to=other, most=self.most)
            arms[control.control_name] = matched
        if self.search:
            edit = Fitted.of(Cell("mean_svd", "projection", self.search.rank), seed)
            arms |= {n: Dosed(edit=edit, strengths=p) for n, p in search_pairs(self.search.strengths).items()}
        return arms
