"""The `covary` command, in a new process each time."""

from . import python

PACKAGES = ["covary"]
WORTH_REPEATING = 60.0  # seconds; the first run may have had loops to compile


def _covary(line):
    """The task of a command line, which runs in the folder of `table.csv`."""
    return python("-m", "covary", *line.split())


def _fitted(line):
    def prepare(d):
        fit(d)()
        return _covary(line)(d)

    return prepare


start = python("-c", "import covary; covary.GPRegressor()")
usage = _covary("--help")
fit = _covary("fit table.csv --target y --out model.covary")
predict = _fitted("predict model.covary table.csv --out predictions.csv")
check = _fitted("check model.covary")
explain = _fitted("explain model.covary")
report = _fitted("report model.covary --out report.html")
compare = _covary("compare table.csv --target y")
forecast = _covary("forecast table.csv --time x0 --target y --steps 24")
suggest = _covary("suggest table.csv --minimize y")
embed = _covary("embed table.csv")
cluster = _covary("cluster table.csv --ignore y")
