"""The tables of capture and probes: the paper's 4 and 5, and the numbers behind its figures."""

import polars as pl

from langspan.presentation import Context
from langspan.presentation.tables.layout import Column, Table, decimal, label, number
from langspan.presentation.views import Frames, distinct, full_removal, last_token
from langspan.presentation.wording import FITTED_ON, METHODS, SPLITS, SUBSPACES, fixed, subspace_name
from langspan.words import counted

_NO_THINKING = "No model of this study has a chat template that opens a reasoning block."
_MODEL = label("Model", "model")
_CORPUS = Column("Data", lambda row: f"{row['corpus']} ({SPLITS[row['split']]})", numeric=False, key=True)
_LAYER, _DEPTH, _RANK = number("Layer", "layer"), decimal("Depth", "depth", 2), number("Rank", "rank")
_SUBSPACES = [decimal(name, subspace, 4) for subspace, name in SUBSPACES.items()]
_CAPTURE = (_MODEL, _CORPUS, _LAYER, _DEPTH, _RANK, *_SUBSPACES)


def table4(frames: Frames, context: Context) -> Table:
    """Capture at the interior layer where Mean-SVD captures least, and Pearson's r between the two
    estimators' profiles over all layers.
    """
    data = last_token(frames["minima"]).select(
        "model", "corpus", "split", "rank", "mean_svd", "diffpca", "layer", "depth", "pearson"
    )
    estimators = [decimal(SUBSPACES[name], name) for name in ("mean_svd", "diffpca")]
    columns = [_MODEL, _CORPUS, *estimators, _LAYER, _DEPTH, decimal("Pearson's r", "pearson", 4)]
    return Table(data, columns, [f"Subspaces have rank {rank}." for rank in distinct(data, "rank")])


def _frozen_and_retrained(subspace: str) -> Column:
    return Column(
        SUBSPACES[subspace],
        lambda row: f"{fixed(row[f'{subspace}_frozen'])} / {fixed(row[f'{subspace}_retrained'])}",
    )


def _unconverged(probes: pl.DataFrame) -> list[str]:
    """A note on the probes that did not converge, if there are any."""
    count = probes.filter(~pl.col("converged")).height
    return [f"{counted(count, 'probe')} stopped at the iteration limit before converging."] if count else []


def table5(frames: Frames, context: Context) -> Table:
    """Accuracy of the frozen / retrained language probe after a subspace is removed at the designated
    layer.
    """
    probes = last_token(frames["probes"])
    places = [f"{subspace}_{probe}" for subspace in SUBSPACES for probe in ("frozen", "retrained")]
    rows = full_removal(frames["probes"], context.reference_rank)
    rows = rows.with_columns(place=pl.format("{}_{}", "subspace", "probe"))
    removed = rows.pivot("place", places, index=["model", "layer", "rank"], values="accuracy")
    references = probes.group_by("model").agg(
        chance=pl.col("accuracy").filter("designated", probe="chance").first(),
        lowest_retrained=pl.col("accuracy").filter(probe="retrained").min(),
        uniform_chance=1 / pl.col("languages").first(),
    )
    columns = [
        _MODEL,
        _LAYER,
        *map(_frozen_and_retrained, SUBSPACES),
        decimal("Chance (1/L)", "uniform_chance"),
        decimal("Shuffled labels", "chance"),
        decimal("Lowest retrained", "lowest_retrained", 4),
    ]
    notes = [
        f"Subspaces have rank {context.reference_rank}. Chance is guessing among L languages; a probe "
        "trained on shuffled labels at the same layer measures it, and on few problems can lie well away "
        "from it. The CSV calls the first uniform_chance and the second chance. The lowest retrained "
        "accuracy is over all three sweeps.",
        *_unconverged(probes),
    ]
    return Table(removed.join(references, on="model", how="left", maintain_order="left"), columns, notes)


def _by_subspace(capture: pl.DataFrame) -> pl.DataFrame:
    index = ["model", "corpus", "split", "layer", "depth", "rank"]
    wide = capture.pivot("subspace", list(SUBSPACES), index=index, values="capture")
    profiles = wide.partition_by("model", "split") or [wide]
    return pl.concat(profile.sort("layer", "rank") for profile in profiles)


def capture(frames: Frames, context: Context) -> Table:
    """Capture of all four subspaces at every layer."""
    data = last_token(frames["capture"])
    notes = ["The CSV has every rank, with standard errors."]
    if data["skipped"].sum():
        notes.append("Pairs of identical translations are left out; the CSV counts them.")
    return Table(data, _CAPTURE, notes, shown=_by_subspace(data.filter(rank=context.reference_rank)))


def capture_by_rank(frames: Frames, context: Context) -> Table:
    """Capture at the layer of the minimum, for every rank."""
    at_minimum = last_token(frames["capture"]).join(
        last_token(frames["minima"]), on=["model", "split", "layer"], how="semi", maintain_order="left"
    )
    notes = ["Mean-SVD has no rank above the number of languages less one."]
    return Table(_by_subspace(at_minimum), _CAPTURE, notes)


def probes(frames: Frames, context: Context) -> Table:
    """Every probe of the depth, rank and strength sweeps."""
    data = last_token(frames["probes"])
    columns = [
        _MODEL,
        label("Sweep", "sweep"),
        _LAYER,
        label("Subspace", "subspace", subspace_name),
        _RANK,
        number("λ", "strength"),
        label("Probe", "probe"),
        decimal("Accuracy", "accuracy", 4),
        decimal("Standard error", "se", 4),
        number("Converged", "converged"),
    ]
    return Table(data, columns, _unconverged(data))


def boundary(frames: Frames, context: Context) -> Table:
    """How far the activation moves from the token before the thinking prefix to the last prompt token."""
    columns = [
        _MODEL,
        label("Language", "language"),
        decimal("Cosine", "cosine"),
        decimal("Relative change", "relative_change"),
        number("Problems", "problems"),
    ]
    return Table(frames["boundary"], columns, ["Means over problems and layers."], if_empty=_NO_THINKING)


def _inlp_outcomes(containment: pl.DataFrame) -> list[str]:
    outcomes = []
    runs = containment.filter(method="inlp").group_by("model", "fitted_on", "problems", maintain_order=True)
    for (model, fitted_on, problems), rounds in runs:
        ordered = rounds.sort("dimensions").to_dicts()
        end = next((row for row in ordered if row["at_chance"]), ordered[-1])
        verb = "reaches chance" if end["at_chance"] else "stops short of chance"
        outcome = f"{verb}, at {fixed(end['accuracy'])}, after {counted(end['dimensions'], 'dimension')}"
        fit = f"{counted(problems, 'problem')} of the {FITTED_ON[fitted_on]}"
        outcomes.append(f"{model}: INLP on {fit} {outcome}.")
    return outcomes


def containment(frames: Frames, context: Context) -> Table:
    """Why does language survive removal? Accuracy of a retrained probe after a removal fitted on the other
    corpus or on other problems of the same one.
    """
    data = frames["containment"]
    columns = [
        _MODEL,
        _LAYER,
        label("Method", "method", METHODS.__getitem__),
        label("Fitted on", "fitted_on", FITTED_ON.__getitem__),
        number("Problems", "problems"),
        number("Dimensions", "dimensions"),
        decimal("Accuracy", "accuracy"),
        decimal("Standard error", "se"),
        decimal("Shuffled labels", "chance"),
        number("At chance", "at_chance"),
    ]
    notes = ["No test problem is in any fit.", *_inlp_outcomes(data), *_unconverged(data)]
    return Table(data, columns, notes)


def position(frames: Frames, context: Context) -> Table:
    """Does the position matter? Capture and probes at the last prompt token and at the token before the
    thinking prefix, each at its own minimum.
    """
    tokens = {"last": "last token", "before_think": "before the prefix"}
    columns = [
        _MODEL,
        label("Position", "position", tokens.__getitem__),
        label("Data", "split", SPLITS.__getitem__),
        _LAYER,
        _DEPTH,
        decimal("Mean-SVD", "mean_svd", group="Capture"),
        decimal("DiffPCA", "diffpca", group="Capture"),
        decimal("Frozen", "frozen", group="Probe"),
        decimal("Retrained", "retrained", group="Probe"),
    ]
    notes = ["Probes run at the held-out minimum only."]
    return Table(frames["position"], columns, notes, if_empty=_NO_THINKING)
