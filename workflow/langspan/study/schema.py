"""Every setting and its default. A `derived` one is filled in by `complete`."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from langspan.corpora.sources import Facts
from langspan.data.generation import Decoding
from langspan.data.languages import Language, prompt_words, shipped_languages
from langspan.errors import InputError
from langspan.scoring.tasks import TaskName
from langspan.study.cells import MOST_ALPHA, Cell, grid_cells
from langspan.study.fields import Count, Distinct, Section, Share, Some, Whole, derived, one_of, setting
from langspan.study.server import ServerSettings
from langspan.study.settings import DumpSettings, ModelSetup

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]
Code = Annotated[str, Field(pattern=r"^[a-z]{2,3}$")]
Several = Annotated[int, Field(ge=2, strict=True)]
Positive = Annotated[float, Field(gt=0)]
Column = Literal["id", "language", "question", "answer", "options", "passage"]
Condition = Literal["native", "switch", "translate_test", "cue", "instruction"]
Cells = Annotated[Literal["all"] | Some[str], one_of("`all`, or a list of distinct cells' names")]


class Generated(Section):
    problems: Several = derived(0, "The first so many problems of the `eval` corpus.", "all")
    languages: Some[str] = derived([], "Languages to generate in.", "all")
    examples: Whole = derived(
        0, "Worked examples in a prompt.", "8, or all if there are fewer; 0 without a `cue`"
    )


class Sampled(Section):
    temperature: float = setting(0.0, "0 is greedy.", ge=0)
    top_p: Share = setting(1.0, "Nucleus sampling.", gt=0)
    top_k: Whole = setting(0, "0 keeps all tokens.")

    def decoding(self, max_new_tokens: int) -> Decoding:
        return Decoding(max_new_tokens, self.temperature, self.top_p, self.top_k)


class Corpus(Section):
    source: str = setting(
        ...,
        "A download (`math`, `mgsm`, `polymath`, `xquad`), `demo-fit`, `demo-eval`, a folder or a table.",
    )
    label: str = derived("", "Its name in tables and figures.", "from `source`")
    problems: Count = derived(0, "How many problems to use.", "all")
    pick: Literal["first", "shortest", "random"] = setting("first", "Which ones. `random` uses seed 0.")
    task: TaskName = setting("number", "What an answer is.")
    cue: bool = derived(
        True, "Under `eval`: a prompt ends with its language's “Answer:”.", "`true`, but not for open prompts"
    )
    columns: dict[Column, str] | None = setting(
        None, "A table's own names for `id`, `language`, `question`, `answer`, `options` and `passage`."
    )
    pair_by: Literal["id", "order", "id-without-language"] = setting("id", "How translations are matched.")
    decimal_mark: Literal[".", ","] | None = setting(None, "Where an answer such as 8.000 can be either.")
    first_option: Literal[0, 1] | None = setting(
        None, "The first option's number, where answers are numbers."
    )
    split: Share | None = setting(
        None, "Under `eval`: this share of its problems becomes the `fit` corpus.", gt=0, lt=1
    )


class Corpora(Section):
    fit: Corpus = Field(
        default_factory=lambda: Corpus(source="math"), description="Fits subspaces and doses."
    )
    eval: Corpus = Field(default_factory=lambda: Corpus(source="mgsm"), description="Is probed and answered.")


class Shape(Section):
    layers: Count = setting(..., "Blocks.")
    width: Count = setting(..., "Width of the residual stream.")
    parameters: Count = setting(..., "Number of weights.")


class ModelSettings(Section):
    path: str = derived(
        "", "A Hugging Face hub id, or a folder.", "required, but for a chat API", min_length=1
    )
    server: ServerSettings | None = setting(
        None, "A chat API (`kind: chat`) in place of weights. Its keys are those of a run's `server`."
    )
    gpus: Count = setting(1, "GPUs that each of its jobs asks for, and spreads the model over.")
    label: str = derived("", "Its name in tables and figures.", "its key")
    revision: str | None = setting(None, "A hub commit, tag or branch. The resolved commit is recorded.")
    adapter: str | None = setting(None, "A PEFT adapter on top of the weights: a folder or a hub id.")
    chat_template: bool = setting(True, "With `false`, a base model gets its prompts as plain text.")
    reasoning_marks: tuple[str, str] | None = setting(
        None, "The texts that open and close its reasoning, if they are not among the known ones."
    )
    thinking: bool | None = setting(False, "The template's `enable_thinking`; `null` passes nothing.")
    dtype: Literal["float32", "bfloat16"] | None = setting(
        None, "By default bfloat16 on a GPU, else float32."
    )
    shape: Shape | None = setting(
        None, "Sizes jobs and `langspan plan` before a download. Changes no result."
    )


WEIGHTS_ONLY = ("path", "revision", "adapter", "chat_template", "dtype", "gpus", "shape")  # not a chat API's


class CaptureSettings(Section):
    ranks: Distinct[Count] = derived(
        [],
        "Ranks of capture and of the probes' rank sweep.",
        "1, 2, 3, 5, 10, 20, 50, 100, as the data allow",
    )
    depths: tuple[Share, Share] = setting((0.15, 0.95), "The minimum is sought between these depths.")
    seed: Whole = setting(0, "Seeds the held-out split and the random subspace, the control edit's too.")


class ProbeSettings(Section):
    folds: Several = setting(5, "Cross-validation folds, grouped by problem.")
    strengths: Some[Share] = setting([0, 0.25, 0.5, 0.75, 1], "The strength sweep.")
    shuffles: Count = setting(5, "Label shuffles behind the chance reference.")
    seed: Whole = setting(0, "Seeds the shuffles and the containment splits.")
    inlp_rounds: Count = setting(30, "Repeated removal stops after this many rounds.")
    boundary_problems: Count = setting(64, "Problems per language in the boundary check.")


class FurtherRanks(Section):
    mean_svd: Distinct[Count] = derived([], "Further ranks at dose 1.", "1, 4, as the languages allow")
    diffpca: Distinct[Count] = derived([], "Further ranks at dose 1.", "1, 4, 32, as the data allow")


class GridSettings(Generated):
    model: str = derived("", "The model to edit.", "the first that has weights")
    max_new_tokens: Count = setting(512, "The token limit. Decoding is greedy.")
    strength: Positive = setting(0.3, "λ on the middle band; the upper band gets its negative.")
    bands: tuple[Whole, Count, Count] = setting(
        (10, 20, 28), "Where the middle and upper bands start, in a model of so many blocks; scaled to yours."
    )
    doses: Distinct[Positive] = setting([0.5, 1, 1.5, 2], "Doses at the reference rank. Must include 1.")
    cells: Cells = setting(
        "all",
        "Or names such as `mean_svd-projection-r10-d0.5`, in place of `doses` and `ranks`.",
    )
    ranks: FurtherRanks = Field(default_factory=FurtherRanks)
    shrinkage: Share = setting(0.1, "How far the covariance is shrunk toward a scaled identity.", gt=0)
    controls: Some[Literal["activation_pca", "random"]] = setting(
        ["activation_pca", "random"], "Subspaces of the matched controls (`extended`)."
    )
    control_scale: float = setting(
        MOST_ALPHA, "A control's strength is multiplied by at most this to reach its cell's energy.", ge=1
    )
    noise_floor: bool = setting(True, "Generate the baseline again in other batches (`extended`).")
    search: Distinct[Share] = setting(
        [0, 0.1, 0.2, 0.3, 0.4],
        "Magnitudes that the per-language search tries on each band (`extended`). `[]` leaves it out.",
    )


class Run(Sampled):
    model: str = derived("", "The model to prompt.", "the run's key, else the first")
    label: str = derived("", "Its name in tables.", "its key; the model's label if the keys are the same")
    thinking: bool | None = derived(None, "The template's `enable_thinking`.", "the model's")
    max_new_tokens: Count = setting(1024, "The token limit.")
    conditions: Distinct[Condition] = setting(
        ["switch", "translate_test", "cue", "instruction"], "Run for each pivot, beside `native`."
    )
    seeds: Some[Whole] = setting([0], "Sampling seeds. Tables 2 and 6 use the first.")
    repeated: Distinct[Condition] = setting(
        ["switch", "instruction"], "The conditions that later seeds repeat."
    )
    server: ServerSettings | None = setting(None, "Generate through a completions server.")


class ConditionSettings(Generated):
    pivots: Distinct[str] = derived([], "Languages that prompts switch to.", "en and zh, if in the study")
    languages: Some[str] = derived([], "The problems' languages.", "all but the pivots")
    runs: dict[Name, Run] = derived({}, "By name.", "one greedy run per model", min_length=1)


class Arm(Section):
    """What every arm has. `study.arms` adds the keys of each kind."""

    model: str = derived(
        "", "Another of the `models`: a checkpoint, or one with an adapter.", "the baseline's"
    )
    condition: str = derived("", "Another prompt condition, such as `instruction-en`.", "the baseline's")


class MethodSettings(Sampled, Generated):
    model: Annotated[str | Some[str], one_of("a model's name, or a list of distinct names")] = derived(
        "", "Its unedited responses are the baseline. With a list, every arm runs on each.", "the first"
    )
    condition: str = setting(
        "native", "The baseline's prompt condition, such as `switch-en` or `crosslingual-en`."
    )
    max_new_tokens: Count = setting(512, "The token limit.")
    samples: Count = setting(1, "Responses to each problem. More than one need a `temperature`.")
    combine: Literal["average", "any", "majority"] = setting(
        "average", "How a problem's samples count: avg@k, pass@k or their vote, as in `compare --seeds`."
    )
    held_out: Share = derived(
        0.5,
        "The share of problems that play no part in the choice. With 0, all arms are tested and none chosen.",
        "0.5; 0 with several models",
        lt=1,
    )
    search: Literal["all", "halving"] = setting(
        "all", "`halving` stops arms that are behind. With `all`, every arm answers every problem."
    )
    objective: str = setting("joint", "The metric that the winner is chosen by and tested on.")
    seed: Whole = setting(0, "Seeds sampling, and the split of problems that have no side yet.")
    rule: Literal["robust", "paper"] = setting("robust", "The scoring rule.")
    baselines: Annotated[Literal["all"] | Distinct[str], one_of("`all`, or a list of distinct names")] = (
        setting([], "`all` of the built-in arms, or a list of their names, beside your own.")
    )
    arms: dict[Name, Arm] = setting({}, "By name.")

    @property
    def models(self) -> list[str]:
        return [self.model] if isinstance(self.model, str) else self.model

    @property
    def grouped(self) -> bool:
        """Whether several models each have a baseline of their own."""
        return len(self.models) > 1


class StatisticsSettings(Section):
    rule: Literal["robust", "paper"] = setting("robust", "The scoring rule behind the tables and claims.")
    replicates: Several = setting(4000, "Paired bootstrap replicates.")
    seed: Whole = setting(0, "Seeds the bootstrap and the splits.")
    truncation_gap: Share = setting(0.05, "A larger change in the truncation rate flags a cell.")
    splits: Count = setting(1000, "Splits that pick on half of the problems and score on the rest.")


class ReaderSettings(ServerSettings):
    kind: Literal["chat"] = "chat"


class Compute(Section):
    layer_jobs: Count = setting(4, "A model's layers are dealt out to this many jobs per stage.")
    model_jobs: Count = setting(
        1,
        "Model jobs that run side by side on one machine. "
        "They share its cores, and a GPU only if there are too few.",
    )
    tokens_per_job: Count = setting(6_000_000, "Expected generated tokens at which a job is split.")
    device: Literal["auto", "cpu", "cuda"] = setting(
        "auto",
        "With `cuda`, a job that finds no GPU stops. "
        "On a cluster `auto` is `cuda`, and `cpu` asks for no GPU.",
    )
    engine: Literal["auto", "fast", "plain", "vllm"] = setting(
        "auto",
        "`vllm` generates inside vLLM. `plain` is transformers' `generate()`; `fast` never falls back on it.",
    )
    batch_tokens: Count | None = setting(None, "A batch's token budget. By default from free memory.")


class Study(Section):
    study: Name = setting(..., "Results go to `results/<study>/`.")
    note: str = setting("", "Printed on every table and figure.")
    languages: Distinct[str] = derived(
        [], "Codes, in order.", "the paper's 11 and any new ones", min_length=2
    )
    new_languages: dict[Code, Language] = setting({}, "Languages beyond the shipped table, by code.")
    rank: Count = derived(0, "The reference rank, at most L − 1.", "10, or L − 1 if less")
    corpora: Corpora = Field(default_factory=Corpora)
    models: dict[Name, ModelSettings] = setting(..., "By name.", min_length=1)
    capture: CaptureSettings = Field(default_factory=CaptureSettings)
    probes: ProbeSettings = Field(default_factory=ProbeSettings)
    grid: GridSettings = Field(default_factory=GridSettings)
    conditions: ConditionSettings = Field(default_factory=ConditionSettings)
    methods: MethodSettings | None = setting(None, "Your own methods, for the target `methods`.")
    statistics: StatisticsSettings = Field(default_factory=StatisticsSettings)
    reader: ReaderSettings | None = setting(
        None, "A chat model that settles doubtful readings: `url`, `model` and a chat `server`'s other keys."
    )
    compute: Compute = Field(default_factory=Compute)

    @property
    def results(self) -> Path:
        return Path("results", self.study)

    @cached_property
    def facts(self) -> dict[str, Facts]:
        """`fit` or `eval` → what was read of that corpus. `complete` fills this, and the next two."""
        return {}

    @cached_property
    def sides(self) -> dict[str, list[int]]:
        """`choosing` or `held_out` → the positions in the `eval` corpus that `methods` has there."""
        return {}

    @cached_property
    def lacks(self) -> dict[str, str]:
        """`fit`, `answers` or `weights` → why the study has none. Only a target that needs one is refused."""
        return {}

    @property
    def local_models(self) -> list[str]:
        """Those with weights. The others are chat APIs, which have no activations and take no edits."""
        return [name for name, model in self.models.items() if not model.server]

    @property
    def asked_methods(self) -> MethodSettings:
        """The `methods` block, for what cannot do without it."""
        if self.methods is None:
            raise InputError(
                "The target `methods` needs a `methods` block in the config: see docs/test-your-method.md."
            )
        return self.methods

    def cells(self, picked: Cells | None = None) -> list[Cell]:
        """The cells that `picked`, or else `grid.cells`, names. `all` is every dose and further rank."""
        if (names := picked or self.grid.cells) != "all":
            return [Cell.named(name) for name in names]
        return grid_cells(self.rank, self.grid.doses, self.grid.ranks.model_dump())

    @property
    def controls(self) -> dict[Cell, Cell]:
        """Each control of `grid.controls` → the cell whose energy it matches: at the reference rank, or 1."""
        reference = [Cell("mean_svd", "projection", rank) for rank in (self.rank, 1)]
        targets = [cell for cell in reference if cell in self.cells()]
        return {Cell(own, "projection", cell.rank): cell for cell in targets for own in self.grid.controls}

    def setup(self, model: str, *, answering: bool = False) -> ModelSetup:
        """A model as a job runs it. Its reasoning marks matter only if it is `answering`."""
        own = self.models[model]
        options = own.model_dump(include={"thinking", "dtype", "chat_template"})
        return ModelSetup(name=model, reasoning_marks=own.reasoning_marks if answering else None, **options)

    def dump_settings(self, model: str, role: Literal["fit", "eval"], codes: Sequence[str]) -> DumpSettings:
        keywords = {code: row["keyword"] if role == "eval" else "" for code, row in self.words(codes).items()}
        return DumpSettings(model=self.setup(model), role=role, keywords=keywords)

    def server_of(self, model: str, run: str | None) -> ServerSettings | None:
        """What answers in place of the study's engine: the model's chat API, or the run's server."""
        return self.models[model].server or (self.conditions.runs[run].server if run else None)

    @property
    def language_table(self) -> dict[str, Language]:
        return shipped_languages() | self.new_languages

    def words(self, codes: Sequence[str]) -> dict[str, dict[str, str]]:
        """What prompts need of these languages, and nothing that only scoring needs."""
        uncued = {} if self.corpora.eval.cue else {"keyword": ""}
        return {code: prompt_words(code, self.language_table) | uncued for code in codes}

    def corpus_settings(self, role: str) -> dict[str, Any]:
        """The arguments of `load_corpus`, less the languages."""
        answered = role == "eval" and "answers" not in self.lacks
        own: dict[str, Any] = getattr(self.corpora, role).model_dump(exclude={"label", "cue"})
        return own | {"role": role, "answered": answered}
