"""What each costly job is told of a study: all that decides its result, and nothing else.

Labels and compute settings are not in it. `stages.keys` says which fields a stored result is known by.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from langspan.data.generation import BASELINE, Decoding, Prefix, Script
from langspan.study.cells import MOST_ALPHA, REBATCHED, Cell, search_pairs
from langspan.study.shards import Shard, cells, controls, method_cells

if TYPE_CHECKING:
    from langspan.config import Study

Phase = Literal["prefill", "decode", "all"]
Words = Mapping[str, Mapping[str, str]]  # by language: its `name` and its answer `keyword`


class Frozen(BaseModel):
    """A value that reaches its job as JSON data, and is checked there. A field that it lacks is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def taken_from(cls, data: Mapping[str, Any]) -> Self:
        """From data that has other fields too, as an earlier release's stamps do."""
        return cls.model_validate(data, extra="ignore")


class Served(Frozen):
    """The settings of a server that can change a response. At its `url` it says what it serves."""

    kind: str
    url: str | None = None
    model: str | None = None
    command: tuple[str, ...] | None = None


class ModelSetup(Frozen):
    """One of the study's models, as a job runs it. Reasoning marks and servers affect only responses."""

    name: str
    thinking: bool | None = None
    dtype: str | None = None
    chat_template: bool = True
    reasoning_marks: tuple[str, str] | None = None
    server: Served | None = None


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
        seeded = cell.subspace not in ("mean_svd", "diffpca", "activation_pca")
        return cls(
            subspace=cell.subspace, operator=cell.operator, rank=cell.rank, seed=seed if seeded else None
        )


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


class Translation(Frozen):
    """The requests to translate the problem and the response, each with `{text}` in its place."""

    problem: str | None = None
    response: str


class ArmSettings(Frozen):
    """One arm of a generation job. `again` marks the noise floor, which is the baseline in other batches.

    A user's arm also says where its edits are: in a `cell` of the schedule, a `file`, or a vector's `fit`.
    That is also what its share of `neurons` is found from.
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


class ShardSettings(Frozen):
    """A generation job: every arm, under every condition, in every language, on these problems."""

    model: ModelSetup
    decoding: Decoding
    arms: Mapping[str, ArmSettings]
    fit: BandFit | None = None
    conditions: tuple[str, ...]
    languages: tuple[str, ...]
    problems: tuple[int, ...]
    examples: int
    words: Words
    run: str | None = None
    seed: int
    round: int = 0

    def with_arms(self, names: Sequence[str]) -> "ShardSettings":
        return self.model_copy(update={"arms": {n: arm for n, arm in self.arms.items() if n in names}})


class Search(Frozen):
    """The arguments of `doses.search_schedule`."""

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
            arms[control.control_name] = Dosed(
                edit=edit, strength=self.strength, matched_to=other, most=self.most
            )
        if self.search:
            edit = Fitted.of(searched_cell(self.search.rank), seed)
            arms |= {n: Dosed(edit=edit, strengths=p) for n, p in search_pairs(self.search.strengths).items()}
        return arms


def model_setup(study: "Study", model: str, *, answering: bool = False) -> ModelSetup:
    own = study.models[model]
    return ModelSetup(
        name=model,
        thinking=own.thinking,
        dtype=own.dtype,
        chat_template=own.chat_template,
        reasoning_marks=own.reasoning_marks if answering else None,
    )


def dump_settings(
    study: "Study", model: str, role: Literal["fit", "eval"], codes: Sequence[str]
) -> DumpSettings:
    words = study.words(codes)
    keywords = {code: words[code]["keyword"] if role == "eval" else "" for code in codes}
    return DumpSettings(model=model_setup(study, model), role=role, keywords=keywords)


def fit_settings(study: "Study", family: str) -> BandFit:
    model = study.methods.model if family == "methods" and study.methods else study.grid.model
    return BandFit(
        model=model_setup(study, model),
        languages=tuple(sorted(study.languages)),
        bands=study.grid.bands,
        shrinkage=study.grid.shrinkage,
    )


def fitted_cells(study: "Study", family: str) -> list[Cell]:
    """The cells whose edits must be fitted. The grid's always include the one that the search scales."""
    if family == "controls":
        return list(controls(study))
    return method_cells(study) if family == "methods" else [*cells(study), searched_cell(study.rank)]


def searched_cell(rank: int) -> Cell:
    return Cell("mean_svd", "projection", rank)


def edits_settings(study: "Study", family: str, part: int) -> EditsSettings:
    edits = {cell.edit: Fitted.of(cell, study.capture.seed) for cell in fitted_cells(study, family)}
    return EditsSettings(fit=fit_settings(study, family), edits=edits, share=(part, study.compute.layer_jobs))


def schedule_settings(study: "Study", family: str) -> ScheduleSettings:
    grid = study.grid
    if family == "search":
        search = Search(strengths=tuple(grid.search), rank=study.rank, languages=tuple(study.languages))
        return ScheduleSettings(search=search)
    if family == "controls":
        matches = tuple(controls(study).items())
        return ScheduleSettings(strength=grid.strength, matches=matches, most=grid.control_scale)
    own = method_cells(study) if family == "methods" else cells(study)
    return ScheduleSettings(strength=grid.strength, cells=tuple(own))


def shard_settings(
    shard: Shard,
    model: ModelSetup,
    words: Words,
    *,
    edits: Mapping[str, Dosed] | None = None,
    fit: BandFit | None = None,
    server: Served | None = None,
) -> ShardSettings:
    """A generation job's settings, with those of its arms that are unedited or among `edits`."""
    offered = {BASELINE: ArmSettings(), REBATCHED: ArmSettings(again=True)}
    offered |= {name: ArmSettings(edits=dosed) for name, dosed in (edits or {}).items()}
    return ShardSettings(
        model=model.model_copy(update={"thinking": shard.thinking, "server": server}),
        decoding=shard.decoding,
        arms={name: offered[name] for name in shard.arms if name in offered},
        fit=fit,
        conditions=tuple(shard.conditions),
        languages=tuple(shard.languages),
        problems=tuple(range(shard.start, shard.stop)),
        examples=shard.examples,
        words=words,
        run=shard.run,
        seed=shard.seed,
        round=shard.round,
    )


def response_settings(study: "Study", shard: Shard) -> ShardSettings:
    """The settings of a generation job of the grid, the controls, the search or a run."""
    model = model_setup(study, shard.model, answering=True)
    if not shard.run:
        edits = schedule_settings(study, shard.family).arms(study.capture.seed)
        fit = fit_settings(study, shard.family)
        return shard_settings(shard, model, study.words(shard.languages), edits=edits, fit=fit)
    server = study.conditions.runs[shard.run].server
    apart = Served.taken_from(server.model_dump()) if server and not server.shares_responses else None
    return shard_settings(shard, model, study.words(shard.languages + study.conditions.pivots), server=apart)
