import zlib
from dataclasses import replace
from io import BytesIO

import numpy as np
import polars as pl
import pytest
from fontTools import subset
from fontTools.ttLib import TTFont
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.font_manager import findfont
from matplotlib.text import Text

import synthetic
from langspan.presentation import figures
from langspan.presentation.catalogue import FIGURES
from langspan.presentation.figures.style import COLOURS, GREY, PALETTE, leading
from langspan.presentation.wording import points

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # a missing glyph, a collapsed layout


@pytest.fixture(scope="module")
def paper():
    return synthetic.Study(problems=60)


@pytest.fixture(scope="module")
def small():
    label = r"A long label with $\notacommand$ and 5% in it"
    return synthetic.small(effect=0, models={label: 6})


def texts(figure):
    return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))


def assert_nothing_is_clipped(figure):
    figure.draw_without_rendering()
    drawn, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
    assert page.contains(*drawn.min) and page.contains(*drawn.max)


@pytest.mark.parametrize("name", FIGURES)
def test_every_figure_fits_and_carries_the_note(name, paper, small):
    assert_nothing_is_clipped(figures.draw(name, paper.frames, paper.context))
    for frames in (small.frames, {source: rows.clear() for source, rows in small.frames.items()}):
        figure = figures.draw(name, frames, small.context)
        assert_nothing_is_clipped(figure)
        assert small.note in texts(figure)


def test_the_same_numbers_give_the_same_files(small, tmp_path):
    frames = {source: small.frames[source] for source in FIGURES["figure1"].sources}
    for stem in "ab":
        figures.write("figure1", frames, small.context, tmp_path / f"{stem}.pdf", tmp_path / f"{stem}.png")
    for kind, signature in (("pdf", b"%PDF"), ("png", b"\x89PNG")):
        first, second = ((tmp_path / f"{stem}.{kind}").read_bytes() for stem in "ab")
        assert first.startswith(signature) and first == second


def test_a_pdf_embeds_a_truetype_font_without_its_slow_tables(small, tmp_path):
    figures.write("figure3", small.frames, small.context, tmp_path / "a.pdf", tmp_path / "a.png")
    pdf = (tmp_path / "a.pdf").read_bytes()
    stream = pdf.split(b"/Length1")[1].split(b"stream\n", 1)[1]
    font = TTFont(BytesIO(zlib.decompressobj().decompress(stream)))
    assert "glyf" in font and "GPOS" not in font and b"/Type3" not in pdf
    assert "GPOS" in subset.load_font(findfont("DejaVu Sans"), subset.Options())  # as for other PDFs


def test_of_equal_sizes_the_first_lead():
    rows = pl.DataFrame({"name": list("abcde"), "size": [0.3, 0.1, 0.1 + 0.2, 0.5, 0.3]})
    assert [leading(rows, "name", pl.max("size"), count) for count in (2, 3)] == [["a", "d"], ["a", "c", "d"]]


def test_figure1_has_a_row_per_corpus_and_a_column_per_model(paper):
    axes = np.reshape(figures.draw("figure1", paper.frames, paper.context).axes, (2, 4))
    assert [ax.get_title() for ax in axes[0]] == list(paper.models)
    assert "MGSM" in axes[1, 0].get_ylabel()
    rows = paper.frames["capture"].filter(model="GLM-Z1", position="last", split="cross_corpus", rank=10)
    lines = {line.get_color(): line for line in axes[1, 3].lines}
    for subspace in ("mean_svd", "diffpca", "activation_pca"):
        expected = rows.filter(subspace=subspace).select("depth", "capture").to_numpy()
        np.testing.assert_allclose(lines[COLOURS[subspace]].get_xydata(), expected)
    lowest = rows.filter(subspace="mean_svd", layer=24)["capture"].item()
    np.testing.assert_allclose(lines["k"].get_xydata(), [[24 / 39, lowest]])


def test_a_fifth_model_starts_a_new_line_of_panels():
    study = synthetic.small(models=dict.fromkeys("ABCDE", 4))
    figure = figures.draw("figure2", study.frames, study.context)
    lines = {ax.get_title(): ax.get_subplotspec().rowspan.start for ax in figure.axes}
    assert lines == {"A": 0, "B": 0, "C": 0, "D": 1, "E": 1}


def test_figure2_draws_the_mean_chance_at_layers_where_it_was_not_measured(small):
    measured = pl.col("layer").replace_strict({0: 0.1, 3: 0.2, 5: 0.6}, default=None)
    accuracy = pl.when(probe="chance").then(measured).otherwise("accuracy")
    frames = {"probes": small.frames["probes"].with_columns(accuracy=accuracy)}
    (ax,) = figures.draw("figure2", frames, small.context).axes
    chance = next(line for line in ax.lines if line.get_color() == GREY and line.get_linestyle() == ":")
    np.testing.assert_allclose(chance.get_ydata(), [0.1, 0.3, 0.3, 0.2, 0.3, 0.6])


def test_figure3_plots_every_cell_and_points_at_the_best_ones(paper):
    (ax,) = figures.draw("figure3", paper.frames, paper.context).axes
    edited = paper.frames["grid"].filter(pl.col("cell") != "baseline")
    fidelity, accuracy, joint = (
        100 * edited.filter(metric=metric)["delta"].to_numpy() for metric in ("fidelity", "accuracy", "joint")
    )
    spots = np.column_stack([fidelity, accuracy])
    assert len(spots) == 37
    drawn = np.vstack([line.get_xydata() for line in ax.lines[2:] if line.get_color() != "k"])
    np.testing.assert_allclose(sorted(map(tuple, drawn)), sorted(map(tuple, spots)))
    labels = {label.get_text().split(" (")[0]: label.xy for label in ax.texts}
    np.testing.assert_allclose(labels["Best accuracy"], spots[accuracy.argmax()])
    np.testing.assert_allclose(labels["Best joint"], spots[joint.argmax()])


def test_figure3s_caption_and_not_its_picture_says_when_cells_tie_and_hide_each_other(small):
    assert "23 cells" not in texts(figures.draw("figure3", small.frames, small.context))
    said = " ".join(figures.remarks("figure3", small.frames, small.context))
    assert "23 cells on 1 distinct point" in said and "23 cells tie for best joint accuracy" in said


def test_figure3_shows_every_operator_where_all_cells_share_a_point(small):
    figure = figures.draw("figure3", small.frames, small.context)
    figure.set_dpi(300)
    FigureCanvasAgg(figure).draw()
    x, y = figure.axes[0].transData.transform((0, 0)).round().astype(int)
    around = np.asarray(figure.canvas.buffer_rgba())[::-1][y - 40 : y + 40, x - 40 : x + 40, :3] / 255
    for colour in PALETTE[:3]:
        assert (np.abs(around - to_rgb(colour)).max(axis=2) < 0.02).sum() > 50
    assert "×23" in texts(figure)


@pytest.mark.parametrize(("rule", "starred"), [("paper", True), ("robust", False)])
def test_figure5_needs_the_exact_test_for_a_star_but_by_the_papers_rule(paper, rule, starred):
    grid = paper.frames["grid"].with_columns(p_holm=0.01, p_exact=0.06)
    figure = figures.draw("figure5", {"grid": grid}, replace(paper.context, rule=rule))
    assert any("*" in text.get_text() for text in figure.axes[0].texts) == starred


def test_figure5_puts_each_cell_in_its_row_and_column(paper):
    by_rank, by_dose, _ = figures.draw("figure5", paper.frames, paper.context).axes
    change = dict(paper.frames["grid"].filter(metric="joint").select("cell", "delta").rows())
    assert [tick.get_text() for tick in by_rank.get_xticklabels()] == ["1", "4", "10", "32"]
    assert by_rank.get_yticklabels()[4].get_text() == "DiffPCA, oblique"
    for ax, row, column, cell in [
        (by_rank, 0, 0, "mean_svd-projection-r1-d1"),
        (by_rank, 2, 2, "mean_svd-wiener-d1"),
        (by_rank, 4, 3, "diffpca-oblique-r32-d1"),
        (by_dose, 0, 0, "mean_svd-projection-r10-d0.5"),
        (by_dose, 5, 2, "diffpca-wiener-r10-d1.5"),
    ]:
        assert ax.collections[0].get_array()[row, column] == pytest.approx(100 * change[cell])
        (text,) = (t.get_text() for t in ax.texts if t.get_position() == (column + 0.5, row + 0.5))
        assert text.rstrip("*†") == points(change[cell], 1)
    assert (
        sum(ax.collections[0].get_array().count() for ax in (by_rank, by_dose)) == 37 + 6
    )  # dose 1 is in both
