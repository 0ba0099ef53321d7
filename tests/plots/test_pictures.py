import itertools
import runpy
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
import zoo
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression

import boxwood as bw

pytestmark = pytest.mark.filterwarnings("ignore::boxwood.BoxwoodWarning")
NAMES = ["$x^{$", "</script>", "$a$ &amp; \\N", '_b"']


def texts_of(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def svg_text(content):
    return " ".join("".join(own.itertext()) for own in ElementTree.fromstring(content).iterfind(".//{*}text"))


def assert_legible(figure):
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = {text: text.get_window_extent(renderer).padded(-1) for text in figure.axes[0].texts}
    assert all(figure.bbox.contains(*corner) for box in boxes.values() for corner in box.corners())
    assert not [pair for pair in itertools.combinations(boxes, 2) if boxes[pair[0]].overlaps(boxes[pair[1]])]


@pytest.mark.parametrize("direction", [None, "right"])
@pytest.mark.parametrize("kind", zoo.TREES)
def test_no_text_overlaps_or_leaves_the_page(kind, direction):
    model, X, y = zoo.fitted(kind, 3)
    figure = bw.plot_tree(model, *(X, y) * (direction is None), highlight=X[5], direction=direction, node_ids=True)
    assert_legible(figure)
    width, height = figure.get_size_inches()
    assert direction or 1.5 < width / height < 1.9


def test_a_picture_has_the_words_and_true_counts_of_the_tree(tmp_path):
    table = bw.read_table(Path(__file__).parents[2] / "examples" / "penguins.csv")
    X, y = table.drop("species"), table["species"]
    model = bw.CompactTreeClassifier(max_leaf_nodes=3).fit(X, y)
    figure = bw.plot_tree(model, X, y, highlight={"bill_length_mm": 50, "island": "Dream"}, path=tmp_path / "tree.pdf")
    words = {"bill_length_mm", "≤ 42.35", "> 42.35 or missing", "Dream or Torgersen", "(87%)", "67 of 77 rows"}
    assert words <= set(texts_of(figure))
    bold = {text.get_text() for text in figure.axes[0].texts if text.get_fontweight() == "bold"}
    assert ("Dream or Torgersen" in bold, "Biscoe" in bold) == (True, False)
    assert (tmp_path / "tree.pdf").read_bytes().startswith(b"%PDF")
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert_legible(bw.plot_tree(model, X, y, ax=Figure((7, 5), dpi=200).add_subplot()))


def test_large_trees_are_folded():
    X, y = np.arange(1100.0)[:, None], np.arange(1100) % 2
    chain = bw.DecisionTreeClassifier().fit(X, y)
    assert "the top of a tree of 1,100 leaves" in " ".join(texts_of(bw.plot_tree(chain, X, y, highlight=600)))
    assert bw.export_graphviz(chain).count("->") == 2198
    words = pl.DataFrame({"word": [f"w{at}" for at in range(300)] * 10})
    assert "289 more branches" in texts_of(bw.plot_tree(bw.ID3Classifier().fit(words, np.arange(3000) % 300 % 26)))
    figure = bw.plot_tree(bw.DecisionTreeClassifier(max_leaf_nodes=2).fit(words, np.arange(3000) % 2))
    assert "144 more" in " ".join(texts_of(figure))


@pytest.mark.parametrize(
    "cells", [[1, 2, np.inf, np.nan], [-1e308, 1e308, 0, 5], [1e-9, 5e-9, 0, 0], [np.nan, np.nan, 1, 1]]
)
@pytest.mark.parametrize("learner", [bw.DecisionTreeClassifier, bw.DecisionTreeRegressor])
def test_extreme_values_are_drawn(cells, learner):
    X, y = np.array(cells)[:, None], [0, 1, 2, 3]
    assert_legible(bw.plot_tree(learner().fit(X, y), X, y))


def test_names_stay_text_in_every_picture(tmp_path):
    X = pl.DataFrame({NAMES[0]: NAMES * 10, NAMES[2]: np.arange(40) % 7})
    y, path = pl.Series(NAMES[2], NAMES[::-1] * 10), tmp_path / "picture.svg"
    model = bw.ID3Classifier().fit(X, y)
    for draw, rows, names in (
        (bw.plot_tree, (X, y), NAMES),
        (bw.plot_boundary, (X, y), NAMES),
        (bw.plot_importances, (), NAMES[:1]),
    ):
        draw(model, *rows, path=path).savefig(tmp_path / "later.png")
        assert all(name in svg_text(path.read_bytes()) for name in names)
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    drawn = subprocess.run(["dot", "-Tsvg"], input=bw.export_graphviz(model).encode(), capture_output=True, check=True)
    assert all(name in svg_text(drawn.stdout) for name in NAMES)


@pytest.mark.parametrize("model", [LogisticRegression(), bw.DecisionTreeClassifier(), bw.KNeighborsRegressor(1)])
def test_the_regions_are_the_predictions(model):
    X = np.random.default_rng(0).uniform(size=(300, 3))
    image = bw.plot_boundary(model.fit(X, X[:, 2] > 0.5), X, X[:, 2] > 0.5, [2, 0]).axes[0].images[0].get_array()
    assert (image[:, :80].max(), image[:, -80:].min()) == (0, 1)


@pytest.mark.parametrize("convert", [lambda X: X, pl.DataFrame.to_pandas])
def test_any_two_columns_of_a_mixed_table_have_a_boundary(mixed, convert):
    X, y = convert(mixed[0]), mixed[1]
    model = bw.DecisionTreeClassifier(max_depth=4).fit(X, y)
    for pair in (["plan", "joined"], ["size", "active"], ["count", "amount"]):
        ax = bw.plot_boundary(model, X, y, pair).axes[0]
        assert [ax.get_xlabel(), ax.get_ylabel()] == pair


@pytest.mark.parametrize(
    "model",
    [
        bw.CompactTreeClassifier(),
        bw.DecisionTreeClassifier(pruning="cost_complexity"),
        bw.C45Classifier(),
        zoo.TREES["one leaf"](),
    ],
)
def test_the_size_curve_marks_the_model(mixed, model):
    lines = bw.plot_pruning(model.fit(*mixed)).axes[0].lines
    assert list(lines[-1].get_xdata()) == [model.get_n_leaves()]
    assert lines[0].get_ydata()[0] == pytest.approx(
        max(np.mean(mixed[1] == label) for label in ("yes", "no")), abs=0.01
    )


def test_impurities_and_importances(mixed):
    assert [max(line.get_ydata()) for line in bw.plot_impurity().axes[0].lines] == pytest.approx([1, 0.5, 0.5])
    forest = bw.RandomForestClassifier(5, random_state=0).fit(*mixed)
    widths = [bar.get_width() for bar in bw.plot_importances(forest).axes[0].patches]
    assert widths == sorted(forest.feature_importances_, reverse=True)
    assert not bw.plot_importances(zoo.TREES["one leaf"]().fit(*mixed)).axes[0].patches


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"path": "tree.jpg"}, "must end in"),
        ({"highlight": 3}, "give an X"),
        ({"node": 99}, "no node 99"),
        ({"max_leaves": 10**6}, "from 2 to"),
    ],
)
def test_a_bad_option_is_named(mixed, options, cause):
    with pytest.raises(bw.BoxwoodError, match=cause):
        bw.plot_tree(bw.DecisionTreeClassifier(max_depth=1).fit(*mixed), **options)


def test_the_example_draws_nine_trees(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    figure = runpy.run_path(Path(__file__).parents[2] / "examples" / "three_kinds_of_split.py")["figure"]
    assert [len(ax.images) for ax in figure.axes] == [1] * 9
    assert Path("three_kinds_of_split.png").exists()
