import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import covary
from covary.cli import main
from covary.report.text import figure

TAG, FORMULA = "</title><script>x</script>", r"$\frac$=1+1"
RNG = np.random.default_rng(0)
X = pd.DataFrame({TAG: RNG.uniform(0, 6, 40)})
Y = (2 * X[TAG] + RNG.normal(0, 0.3, 40) + 9 * (X.index == 7)).rename(FORMULA)


def parsed(text):
    """A page must be whole in itself, and hold no markup from a name."""
    page = BeautifulSoup(text, "html.parser")
    assert not page.select("script, link, [href]")
    assert all(each["src"].startswith("data:image/png") for each in page.select("[src]"))
    return page


def test_the_command_reports_the_check_the_effects_and_the_suspects(tmp_path):
    model = covary.BayesianLinearRegression().fit(X, Y)
    model.save(tmp_path / "line.covary")
    with pytest.raises(SystemExit, match="0"):
        main(["report", str(tmp_path / "line.covary"), "--folds", "4"])
    page, check = parsed((tmp_path / "line.html").read_text("utf-8")), model.check(4)
    assert page.title.text.endswith(FORMULA) and len(page.select("img")) == 6
    assert all(finding.text in page.text for finding in check.findings)
    assert page.select_one(".tiles b").text == figure(check.scores.loc["model", "rmse"])
    assert page.figcaption.text == model.effect(TAG).sentences()[0]
    assert page.find("caption", string="Suspect rows").find_next("td").text == "7"


def test_the_advice_on_leaks_can_be_taken(tmp_path):
    rng = np.random.default_rng(0)
    specimens = np.repeat(rng.normal(size=(20, 3)), 4, axis=0)
    rows = np.column_stack([specimens, np.tile(np.arange(4), 20)])
    y = np.repeat(rng.normal(size=20), 4) + rng.normal(0, 0.05, 80)
    model = covary.GPRegressor("RBF([0.3, 0.3, 0.3, 50])", noise=0.05**2, hyperparameters="fixed")
    model.fit(rows, y).save(path := tmp_path / "leaky.covary")
    terms = [term.text for term in parsed(model.report(cv=3))("dt")]
    assert "Leak" in terms and "CRPS" in terms
    with pytest.raises(SystemExit, match="0"):
        main(["report", str(path), "--folds", "3", "--independent"])
    assert "leak" not in parsed(path.with_suffix(".html").read_text("utf-8")).text.lower()


def test_a_long_name_stays_inside_its_picture():
    model = covary.BayesianLinearRegression().fit(X, Y.rename("Compressive strength " * 3))
    (picture := model.importance().plot()).draw_without_rendering()
    name = picture.axes[0].xaxis.label.get_window_extent()
    assert picture.bbox.containsx(name.x0) and picture.bbox.containsx(name.x1)


def test_the_command_never_overwrites_the_model(tmp_path, capsys):
    covary.BayesianLinearRegression().fit(X, Y).save(path := tmp_path / "line.html")
    with pytest.raises(SystemExit, match="1"):
        main(["report", str(path)])
    assert "would overwrite the model" in capsys.readouterr().err and covary.load(path)


def classifier():
    model = covary.GPClassifier("RBF(2.0)", hyperparameters="fixed")
    return model.fit(X, np.where(Y > 6, TAG, "b"))


@pytest.mark.parametrize(
    ("fit", "words"),
    [
        (classifier, "the right class"),
        (lambda: covary.BayesianLinearRegression().fit(X[:3], Y[:3]), "could not be tested"),
        (lambda: covary.Forecaster(seasons=None, trend="steady").fit(X.index, Y), "The forecast"),
        (lambda: covary.DirichletProcessMixture(n_sweeps=20).fit(X.join(Y)), "The fit"),
    ],
    ids=["classes", "three rows", "forecast", "clusters"],
)
def test_every_kind_of_model_has_a_report_and_a_short_form(fit, words):
    model = fit()
    assert words in parsed(model.report()).text
    short = parsed(model._repr_mimebundle_()["text/html"])
    assert [item.text for item in short("li")] == [f.text for f in model.summary().verdict]


def test_an_unfitted_model_shows_its_settings():
    assert "student_t" in covary.GPRegressor(likelihood="student_t")._repr_html_()
