"""The report in a real browser: it is silent, fetches nothing, and its form agrees with `predict`."""

import re
import shutil

import numpy as np
import pandas as pd
import polars as pl
import pytest
import zoo
from playwright.sync_api import sync_playwright

import boxwood as bw
from boxwood.exports.wording import printable

pytestmark = pytest.mark.filterwarnings("ignore::boxwood.BoxwoodWarning")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
HOSTILE = ["</script><script>alert(1)</script>", "<img src=x onerror=alert(1)>", "$x^{$ {{ 7 * 7 }} <!--"]
FILL_IN = """rows => rows.map(row => {
  const form = document.getElementById("form");
  for (const label of form.querySelectorAll("label")) {
    const field = label.control, typed = row[label.firstChild.data.trim()];
    field.value = field.options ? [...field.options].find(own => own.text === typed)?.value ?? "" : typed;
  }
  form.dispatchEvent(new Event("input"));
  return document.getElementById("prediction").textContent;
})"""


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    page, path, events = browser.new_page(), tmp_path / "report.html", []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))

    def opened(model, X, y, **options):
        bw.report(model, X, y, path, **options)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert not events


def typed(value):
    if value is None or value != value:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value).replace("inf", "Infinity")


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", [kind for kind in zoo.TREES if kind != "one leaf"])
def test_the_form_agrees_with_predict(opened, kind, seed):
    model, X, y = zoo.fitted(kind, seed)
    page, probes = opened(model, X, y, held_out=True), zoo.probes(model, seed, 60)
    rows = [{printable(name): typed(value) for name, value in row.items()} for row in probes.to_dicts()]
    shown, expected = page.evaluate(FILL_IN, rows), model.predict(probes)
    if hasattr(model, "classes_"):
        assert shown == [printable(label) for label in expected]
    else:
        np.testing.assert_allclose(np.array(shown, float), expected, rtol=1e-3)


def test_typing_marks_the_path_and_a_bad_value_gets_no_answer(opened):
    X = pl.DataFrame({"x": np.arange(40.0)})
    page = opened(bw.DecisionTreeClassifier().fit(X, X["x"] > 9), X, X["x"] > 9)
    assert "missing, which goes with > 9.5" in page.inner_text("#path")
    page.get_by_label("x").fill("3")
    assert (page.inner_text("#prediction"), page.locator(".taken > .leaf b").inner_text()) == ("False", "False")
    page.get_by_label("x").fill("1,5")
    assert page.inner_text("#prediction") == "?"


def test_the_tree_folds_and_zooms_and_the_rules_sort(opened, mixed):
    page = opened(bw.DecisionTreeClassifier(max_leaf_nodes=30).fit(*mixed), *mixed)
    page.click("#unfold")
    assert page.locator(".leaf").count() == 30
    width = page.locator("#node-0").bounding_box()["width"]
    page.click("#zoom-in")
    assert page.locator("#node-0").bounding_box()["width"] > 1.2 * width
    page.click("#node-0")
    assert page.locator(".node").count() == 1
    for reverse in (True, False):
        page.get_by_role("button", name=re.compile("^Rows")).click()
        counts = [int(text) for text in page.locator("#rules td:nth-child(3)").all_inner_texts()]
        assert (counts, sum(counts)) == (sorted(counts, reverse=reverse), 400)


def test_hostile_names_stay_text(opened):
    X, y = pl.DataFrame({HOSTILE[0]: HOSTILE * 10}), pl.Series(HOSTILE[1], HOSTILE[::-1] * 10)
    page = opened(bw.ID3Classifier().fit(X, y), X, y, title=HOSTILE[0], table=HOSTILE[0])
    assert (page.title(), page.locator("img").count(), page.locator("script").count()) == (HOSTILE[0], 0, 2)
    for part in ("#summary", "#drawing", "#rules", "#confusion", "#sql"):
        assert all(text in page.text_content(part) for text in HOSTILE)


@pytest.mark.parametrize("model", [bw.RandomForestClassifier(5), bw.KNeighborsClassifier(), zoo.TREES["one leaf"]()])
def test_a_model_with_no_tree_to_walk_has_its_score(opened, mixed, model):
    X, y = mixed[0].to_pandas().set_axis(range(400, 0, -1)), pd.Series(mixed[1])
    page = opened(model.fit(X, y), X, y)
    assert "with no model" in page.inner_text("#summary")
    assert page.locator("#form").count() == 0


def test_a_deep_chain_opens(opened):
    X, y = np.arange(1100.0)[:, None], np.arange(1100) % 2
    page = opened(bw.DecisionTreeClassifier().fit(X, y), X, y, held_out=True)
    assert page.evaluate(FILL_IN, [{"x0": "0"}, {"x0": "551"}, {"x0": "1099"}]) == ["0", "1", "1"]


def test_an_example_row_fills_the_form(opened, mixed):
    model = bw.DecisionTreeClassifier(max_depth=6).fit(*mixed)
    page = opened(model, *mixed, example_rows=8)
    for row, expected in enumerate(model.predict(mixed[0][:8])):
        page.select_option("#example", str(row))
        assert page.inner_text("#prediction") == expected


def test_the_page_is_small_honest_and_holds_no_rows(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "report.html"
    X, y = pl.DataFrame({"x": rng.normal(size=400), "secret": ["hidden word"] * 400}), rng.integers(0, 2, 400)
    model = bw.DecisionTreeClassifier().fit(X, y)
    bw.report(model, X, y, path)
    text = path.read_text(encoding="utf-8")
    assert float(re.search(r"right for about ([\d.]+)%", text)[1]) < 60
    assert len(text) < 1e6
    assert not any(word in text for word in ["hidden word", "was edited", *map(str, X["x"])])
    bw.report(bw.collapse(model, 1), X, y, path, example_rows=1)
    assert all(word in path.read_text(encoding="utf-8") for word in ("was edited", str(X["x"][0])))


AS_WRITTEN = {
    "rate": ["5%", "12.3%", "45%"],
    "price": ["1.520,50 €", "7,84 €", "-999"],
    "start": ["9:10", "5:05 PM", "23:30"],
    "took": ["0:45:00", "26:30:00", "3 days 01:00:00"],
    "month": ["2011-11", "2011-12", "2012-01"],
}


@pytest.mark.parametrize("name", AS_WRITTEN)
def test_the_form_reads_a_value_as_the_file_had_it(opened, tmp_path, name):
    cells, labels = AS_WRITTEN[name], ["a", "b", "c"]
    pl.DataFrame({name: cells * 5, "y": labels * 5}).write_csv(tmp_path / "table.csv", separator=";")
    table = bw.read_table(tmp_path / "table.csv", missing=["-999"])
    model = bw.DecisionTreeClassifier().fit(table.drop("y"), table["y"])
    page = opened(model, table, table["y"], held_out=True, example_rows=3)
    for row, label in enumerate(labels):
        page.select_option("#example", str(row))
        assert page.text_content("#prediction") == label
    page.evaluate("document.getElementById('example').closest('label').remove()")
    assert page.evaluate(FILL_IN, [{name: cell} for cell in cells]) == labels
