import json
import threading

import numpy as np
import pytest

import covary
from covary import progress
from covary.cli.source import Source
from covary.explore.view import Choice, Slider
from covary.explore.views import PLAYGROUND
from covary.explore.views.kernel_controls import KERNELS
from covary.explore.workbench import Table, Workbench

pytestmark = pytest.mark.filterwarnings("ignore::covary.CovaryWarning")


def mark(answer, role):
    return next(m for panel in answer["panels"] for m in panel["marks"] if m["role"] == role)


@pytest.mark.parametrize("name", PLAYGROUND)
def test_every_setting_draws_with_any_points(name):
    view, settings = PLAYGROUND[name], []
    for key, control in view.controls.items():
        ends = control.options if isinstance(control, Choice) else (control.low, control.high)
        settings += [{"values": {"join": "multiplied", key: value}} for value in ends]
    crowds = [[], [[1, 1, 0]], [[1, 1, 0], [1, -1, 1], [1, 1, 0]]]
    for event in settings + [{"points": points} for points in crowds]:
        assert json.loads(json.dumps(view.answer(event), allow_nan=False))["panels"]


@pytest.mark.parametrize(
    ("name", "values"),
    [("regression", {"kernel": kernel, "join": "added"}) for kernel in KERNELS]
    + [("regression", {"join": "multiplied"}), ("line", {}), ("classes", {})],
)
def test_maximising_raises_the_evidence_within_the_sliders(name, values):
    view = PLAYGROUND[name]
    before = view.answer({"values": values})
    after = view.answer({"values": values, "action": "Maximise the evidence"})
    assert float(after["figures"]["Log evidence"]) > float(before["figures"]["Log evidence"])
    for key, slider in view.controls.items():
        assert not isinstance(slider, Slider) or slider.low <= after["values"][key] <= slider.high


def test_the_curve_the_weights_and_the_code_agree():
    view = PLAYGROUND["regression"]
    answer, (x, y, _) = view.answer({"values": {"join": "added"}, "cursor": [2, 0]}), view.points.T
    names = {"covary": covary, "x": x, "y": y}
    exec(f"model = {answer['code']}", names)
    curve = mark(answer, "mean")
    np.testing.assert_allclose(curve["y"], names["model"].predict(curve["x"]), atol=1e-9)
    assert mark(answer, "weight")["upper"] @ y == pytest.approx(names["model"].predict([2])[0])


def test_the_commands_file_can_be_read_again_and_an_upload_says_how(tmp_path):
    (path := tmp_path / "table.csv").write_text("x;y\n1;2\n3;4\n")
    table = Table.read(Source(str(path), ";", None, None, None, None, []))
    assert table.describe()["rows"] == 2 and table.again(header=0).describe()["rows"] == 3
    path.unlink()
    with pytest.raises(covary.InputError, match="Choose the file again"):
        table.again(header=0)


def test_a_running_fit_keeps_its_table_and_can_be_stopped(tmp_path, monkeypatch):
    (path := tmp_path / "table.csv").write_text("x,y\n1,2.5\n2,3\n3,5\n")
    bench, table = Workbench(), Table.read(Source(str(path), None, None, None, None, None, []))
    started, resume, workers = threading.Event(), threading.Event(), []

    def slow_fit(*_):
        workers.append(threading.current_thread())
        progress.report("Halfway")
        started.set()
        resume.wait()
        progress.report("Nearly done")

    monkeypatch.setattr(covary.GPRegressor, "fit", slow_fit)
    bench.open(table)
    bench.start("y", ["x"], None)
    assert started.wait(60) and bench.describe()["activity"] == "Halfway"
    with pytest.raises(covary.InputError, match="A fit is running"):
        bench.open(table)
    bench.stop()
    resume.set()
    workers[0].join()
    assert bench.describe()["error"] == "The fit was stopped." and not bench.describe()["activity"]
