"""The page in a browser, used as a person would use it."""

import io

import numpy as np
import pandas as pd
import pytest

import covary
from covary.explore.views import PLAYGROUND
from covary.kernels import RBF, Matern, Periodic

TAG, FORMULA = "<img src=x onerror=alert(1)>", "=SUM(A1)$x^$"


class Shown:
    """A view on the page."""

    def __init__(self, page, name):
        self.page, self.root = page, page.locator(f"#{name}-view")
        self.settle()

    @classmethod
    def opened(cls, page, name):
        page.goto(f"#{name}")
        return cls(page, name)

    def settle(self):
        self.root.and_(self.page.locator("[aria-busy=false]")).wait_for()

    def figure(self, name):
        self.settle()
        return self.root.locator(f"dt:text-is('{name}') + dd").text_content()

    def pixel(self, x, y, reach=5):
        """The first panel spans ±reach across, and ±3 upward."""
        frame = self.root.locator(".axes rect").first
        frame.wait_for()
        box = frame.evaluate(
            "r => ({x: r.getScreenCTM().e, y: r.getScreenCTM().f, ...Object.fromEntries("
            "['width', 'height'].map(side => [side, r[side].baseVal.value]))})"
        )
        return box["x"] + box["width"] * (x + reach) / (2 * reach), box["y"] + box["height"] * (
            3 - y
        ) / 6

    def click(self, *place):
        self.page.mouse.click(*self.pixel(*place))
        self.settle()

    def press(self, button):
        self.root.get_by_role("button", name=button).click()
        self.settle()

    def control(self, name, part):
        return self.root.locator(f"[data-control={name}] {part}")

    def value(self, name):
        return float(self.control(name, "[type=text]").input_value())

    def type(self, name, value):
        self.control(name, "[type=text]").fill(str(value))
        self.control(name, "[type=text]").press("Tab")


def textbook(points, kernel, noise=0.15, hyperparameters="fixed"):
    model = covary.GPRegressor(kernel, mean="zero", noise=noise, hyperparameters=hyperparameters)
    return model.fit(points[:, 0], points[:, 1])


def evidence(model):
    return f"{model.log_marginal_likelihood_value_:.2f}"


def test_points_are_added_dragged_and_removed(page):
    view, points = Shown.opened(page, "regression"), PLAYGROUND["regression"].points
    view.click(1.5, 2)
    model = textbook(np.vstack([points, [1.5, 2, 0]]), RBF(1.0), 0.15**2)
    f = model.predict_dist([1.5], latent=True)
    assert view.figure("Log evidence") == evidence(model)
    assert view.figure("f at the cursor") == f"{f.mean[0]:.3f} ± {f.std[0]:.3f}"

    page.mouse.down()
    page.mouse.move(*view.pixel(4, -1), steps=4)
    page.mouse.up()
    moved = textbook(np.vstack([points, [4, -1, 0]]), RBF(1.0), 0.15**2)
    assert view.figure("Log evidence") == evidence(moved)

    view.click(4, -1)
    assert view.figure("Log evidence") == evidence(textbook(points, RBF(1.0), 0.15**2))


def test_sliders_kernels_and_the_evidence(page):
    view, points = Shown.opened(page, "regression"), PLAYGROUND["regression"].points
    view.control("lengthscale", "[type=range]").click(position={"x": 90, "y": 8})
    assert (length := view.value("lengthscale")) < 0.5
    assert view.figure("Log evidence") == evidence(textbook(points, RBF(length), 0.15**2))

    view.press("Maximise the evidence")
    best = textbook(points, RBF(), None, "ml")
    assert view.figure("Log evidence") == evidence(best)
    assert view.value("lengthscale") == pytest.approx(best.kernel_.lengthscale, rel=0.01)

    view.control("kernel", "select").select_option("Matérn 3/2")
    view.control("join", "select").select_option("added")
    for name, value in {"lengthscale": 2, "signal": 1, "noise": 0.5, "period_2": 3}.items():
        view.type(name, value)
    kernel = Matern(1.5, lengthscale=2.0) + Periodic(period=3.0, lengthscale=1.0, variance=0.25)
    assert view.figure("Log evidence") == evidence(textbook(points, kernel, 0.25))


def test_the_line_is_the_textbooks(page):
    view = Shown.opened(page, "line")
    view.press("Clear")
    assert view.figure("Slope") == "0.000 ± 1.000"
    view.click(1, 1.5, 3)
    # One row (1, 1) with noise ¼ and a prior variance of 1.
    assert view.figure("Slope") == f"{1.5 / 2.25:.3f} ± {np.sqrt(1 - 1 / 2.25):.3f}"


def test_a_point_joins_the_chosen_class(page):
    view = Shown.opened(page, "classes")
    view.control("class", "select").select_option("orange squares")
    view.click(-4, -2)
    points = np.vstack([PLAYGROUND["classes"].points, [-4, -2, 1]])
    model = covary.GPClassifier(RBF(1.5, variance=9.0), mean="zero", hyperparameters="fixed")
    chance = model.fit(points[:, :2], points[:, 2]).predict_proba([[-4, -2]])[0, 1]
    assert view.figure("Chance of orange") == f"{chance:.1%}"


def test_steps_find_the_lowest_point(page):
    view = Shown.opened(page, "optimisation")
    for _ in range(8):
        view.press("Take a step")
    assert view.figure("Trials") == "12"
    assert float(view.figure("Least so far").split()[0]) < -1.75  # the least is −1.79


def upload(page, content, name="table.csv", field="#upload"):
    page.set_input_files(field, {"name": name, "mimeType": "text/csv", "buffer": content})


def downloaded(page, action):
    with page.expect_download() as download:
        action()
    return download.value.path()


def test_a_file_from_upload_to_download_with_names_that_stay_text(page):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({TAG: rng.uniform(0, 6, 30).round(2), "kind": ["@a", "<b>b</b>"] * 15})
    y = (np.sin(X[TAG]) + (X.kind == "@a") + rng.normal(0, 0.1, 30)).round(2).rename(FORMULA)
    page.goto("#file")
    page.wait_for_selector("#choose")
    upload(page, X.join(y).to_csv(index=False).encode(), "<i>.csv")
    page.get_by_text("<i>.csv: 30 rows").wait_for()
    page.click("#fit")
    view, model = Shown(page, "what-if"), covary.GPRegressor().fit(X, y)
    assert page.locator("#verdict li").all_text_contents() == [
        finding.text for finding in model.summary().verdict
    ]

    view.type("input_0", 2.5)
    view.control("input_1", "select").select_option("@a")
    lower, upper = model.predict_dist([{TAG: 2.5, "kind": "@a"}]).interval()
    assert view.figure("95% interval") == f"{lower[0]:.3f} to {upper[0]:.3f}"
    assert view.root.locator(".axes .name").all_text_contents() == [TAG, FORMULA]
    assert not page.locator("img:not(#pictures > img), td b, i").count()

    written = pd.read_csv(downloaded(page, page.get_by_role("button", name="Predictions").click))
    assert list(written.columns[:3]) == [TAG, "kind", f"'{FORMULA}"] and written.kind[0] == "'@a"
    np.testing.assert_allclose(written["mean"], model.predict(X))
    saved = covary.load(downloaded(page, page.get_by_role("button", name="Model").click))
    np.testing.assert_allclose(saved.predict(X), model.predict(X))

    new = f"kind,{TAG}\nunseen,1\n".encode()
    assert len(pd.read_csv(downloaded(page, lambda: upload(page, new, field="#other")))) == 1
    assert "never saw" in page.text_content("#download-notices")

    report = downloaded(page, page.get_by_role("button", name="Report").click).read_text("utf-8")
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth === 390")
    page.goto("about:blank")
    page.set_content(report)
    assert page.text_content("h1").endswith(FORMULA) and TAG in page.inner_text("body")
    assert page.evaluate("[...document.images].every(i => i.naturalWidth > 100)")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_bad_files_leave_the_page_working(page):
    page.goto("#file")
    page.wait_for_selector("#choose")
    error = page.locator("#error")
    for content, complaint in [
        (b"x,y\n" + b"1,2\n" * 400_000, "larger than 1 MB"),
        (b"", "table.csv: The file is empty"),
        (b"PK\x03\x04 no workbook", "table.csv: "),
    ]:
        upload(page, content)
        error.filter(has_text=complaint).wait_for()

    dates = pd.DataFrame({"day": [f"0{k % 9 + 1}/0{k // 9 + 1}/2024" for k in range(24)]})
    stream = io.BytesIO()
    dates.assign(state=["dry"] * 12 + ["wet"] * 12).to_csv(stream, index=False)
    upload(page, stream.getvalue())
    page.get_by_text("24 rows").wait_for()
    page.click("#fit")
    error.filter(has_text="--date-order").wait_for()

    page.click("text=If it is read wrongly")
    with page.expect_response("**/api/file?*"):
        page.select_option("[name=date_order]", "dmy")
    page.click("#fit")
    view = Shown(page, "what-if")
    view.control("input_0", "[type=range]").press("End")
    assert float(view.figure("Chance of wet").rstrip("%")) > 80 and error.is_hidden()
    assert view.control("input_0", "[type=text]").input_value() == "2024-03-06"


def test_a_reload_keeps_the_fit_and_its_choices(page):
    rows = "".join(f"{np.sin(k / 3) + k % 2 / 9:.2f},{k},{k % 3}\n" for k in range(15))
    page.goto("#file")
    page.wait_for_selector("#choose")
    upload(page, f"y,age,other\n{rows}".encode())
    page.get_by_text("15 rows").wait_for()
    page.select_option("#target", "y")
    page.uncheck("#inputs [value=other]")
    page.click("#fit")
    predicted = Shown(page, "what-if").figure("Predicted y")
    page.reload()
    view = Shown(page, "what-if")
    assert view.figure("Predicted y") == predicted
    assert page.input_value("#target") == "y" and not page.is_checked("#inputs [value=other]")
    view.control("input_0", "[type=range]").press("ArrowRight")
    assert view.value("input_0") == 8  # whole numbers step by 1, from the median
