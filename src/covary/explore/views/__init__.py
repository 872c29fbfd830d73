"""The playground's views, by the name in their address."""

from covary.explore.views import classes, line, optimising, regression

PLAYGROUND = {
    "regression": regression.VIEW,
    "line": line.VIEW,
    "classes": classes.VIEW,
    "optimisation": optimising.VIEW,
}
