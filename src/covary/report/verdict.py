"""What the scores mean, in words."""

from collections.abc import Mapping
from dataclasses import dataclass

from covary.diagnose.residuals import Symptom
from covary.diagnose.validation import FEWEST_ROWS, LEAST_GAIN, LEVEL, Gain, Validation

_EXACT, _NEARLY_EXACT = 1e-5, 1e-3  # errors, as shares of the mean's


@dataclass(frozen=True)
class Finding:
    code: str  # for scripts
    warning: bool
    text: str


def verdict(validation: Validation | None, linear: bool = False) -> list[Finding]:
    """A model that is itself `linear` is not blamed for being no better than one."""
    if validation is None:
        text = f"THE FIT CANNOT BE JUDGED. That takes {FEWEST_ROWS} distinct rows or more"
        return [Finding("unjudged", True, f"{text}, and a target that varies.")]
    findings = [_skill(validation, linear), _calibration(validation)]
    if validation.grouped or validation.ordered:
        sign = (
            "Many rows share all or nearly all of their inputs"
            if validation.grouped
            else "Neighbouring rows are alike"
        )
        text = (
            f"{sign}. If rows come in groups or in time order, leave-one-out flatters: expect "
            "larger errors on a new group or in the future."
        )
        findings.append(Finding("dependent_rows", False, text))
    return findings


def derived(gains: Mapping[str, Gain]) -> Finding | None:
    """If a line is exact but for rounding, it means nothing that it beats a nearly exact model."""
    if "linear" not in gains:
        return None
    of_mean, of_line = 1 - gains["mean"].share, 1 - gains["linear"].share
    if of_mean > min(_NEARLY_EXACT, _EXACT * of_line):
        return None
    text = (
        "THE TARGET IS A LINEAR FORMULA OF THE INPUTS. If an input was computed from it, or will "
        "not be known when you predict, leave that input out."
    )
    return Finding("derived_target", True, text)


def _skill(validation: Validation, linear: bool) -> Finding:
    if finding := derived(validation.gains):
        return finding
    over_mean, over_line = validation.gains["mean"], validation.gains["linear"]
    lacking = over_line if over_mean.clear else over_mean
    # A gain beyond its standard errors can still fail to count.
    apparent = lacking.share > max(2 * lacking.standard_error, LEAST_GAIN)
    hedge = "MAY BE " if apparent else ""
    doubt = ", which tuning on these same rows could explain" if apparent else ""
    if not over_mean.clear:
        text = (
            f"{hedge}NO BETTER THAN THE MEAN. The RMSE is {change(over_mean)} the mean's"
            f"{doubt}. These rows do not show that the inputs predict the target."
        )
        return Finding("no_better_than_mean", True, text)
    if linear:
        return Finding("skill", False, f"The RMSE is {change(over_mean)} the mean's.")
    if not over_line.clear:
        text = (
            f"{hedge}NO BETTER THAN A LINEAR MODEL. The RMSE is {change(over_line)} a linear "
            f"model's{doubt}. It is {change(over_mean)} the mean's."
        )
        return Finding("no_better_than_linear", True, text)
    text = f"The RMSE is {change(over_line)} a linear model's, and {change(over_mean)} the mean's."
    return Finding("skill", False, text)


def change(gain: Gain) -> str:
    if gain.share < -9:
        return "over ten times"
    side = "below" if gain.share >= 0 else "above"
    return f"{abs(gain.share):.1%} (± {gain.standard_error:.1%}) {side}"


def _calibration(validation: Validation) -> Finding:
    share = validation.scores["model"].coverage
    error = (LEVEL * (1 - LEVEL) / validation.rows) ** 0.5
    held = f"{LEVEL:.0%} intervals hold {share:.1%} of the rows"
    if not validation.miscalibrated:
        return Finding("calibrated", False, f"The {held}, which is about right.")
    fault = "narrow" if share < LEVEL else "wide"
    text = f"INTERVALS ARE TOO {fault.upper()}. The {held}; chance explains ± {2 * error:.1%}."
    return Finding(f"too_{fault}", True, text)


def censoring(count: int) -> list[Finding]:
    text = (
        f"Censored rows ({count:,}) are scored at a draw from their prediction, beyond the limit. "
        "They cannot show how far off the model is there."
    )
    return [Finding("censored_rows", False, text)] if count else []


def advice(symptom: Symptom | None) -> list[Finding]:
    """The likelihood that would suit the errors better than normal noise does, if any."""
    if symptom is None:
        return []
    name, size = symptom
    if name == "wild":
        text = (
            f"ONE ROW HOLDS NEARLY ALL THE ERROR: its target is {size:.10g}. If that is a slip or "
            "marks an empty cell, remove it and fit again. If not, try the likelihood 'student_t'."
        )
        return [Finding("wild_row", True, text)]
    seen = {
        "count": f"The target holds counts, and {size:.0%} of the intervals reach below zero",
        "heteroscedastic": f"The noise is {size:.1f} times larger in some places than in others",
        "student_t": f"{size:.1%} of the rows are outliers, far beyond what normal noise explains",
    }[name]
    text = f"{seen}. Try the likelihood {name!r}."
    return [Finding(f"try_{name}", False, text)]
