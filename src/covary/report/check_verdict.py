"""What held-out scores mean, in words, and which findings fail a model."""

from covary.diagnose.calibration import Promise
from covary.diagnose.checking import Check, Leak
from covary.diagnose.validation import Gain
from covary.report.text import count, figure
from covary.report.verdict import Finding, derived

FAILURES = {
    "too_narrow": "its intervals are too narrow",
    "too_wide": "its intervals are far too wide",
    "overconfident": "it is overconfident",
    "no_better_than_mean": "it shows no skill",
    "beaten": "a simple baseline beats it by far",
    "leak": "it does much worse on new groups of rows than its scores say",
}
RIVALS = {"linear": "a linear model", "mean": "the mean", "last": "the last value"}
CLASS_RIVALS = {"linear": "a logistic regression", "mean": "the class frequencies"}

_LARGE_GAIN = 0.2  # too large to call no skill, however few the groups
_SLIGHT_LEAK, _GRAVE_LEAK = 0.1, 1 / 3  # as shares of a new group's error
_SLIGHT_LOSS, _GRAVE_LOSS = 0.05, 0.25  # as shares of a baseline's error
_NEARLY_EXACT = 0.99


def findings(check: Check) -> list[Finding]:
    calibration = _confidence(*check.promises) if check.examples.classes else _coverage(check)
    found = [calibration, *_skill(check)]
    if check.leak:
        found.append(_leak(check.leak, "root Brier score" if check.examples.classes else "RMSE"))
    if check.ordered:
        text = (
            "The rows may form a series. Random folds test filling its gaps; to test forecasts, "
            "hold out by time (time= in Python, --time in the command)."
        )
        found.append(Finding("ordered", False, text))
    if suspects := len(check.suspects):
        text = f"The other rows contradict {count(suspects, 'row')}. Look for slips in the data."
        text += " Start with the first: one slip can drag its neighbours' predictions." * (
            suspects > 1
        )
        found.append(Finding("suspect_rows", False, text))
    return [_headline(found), *found]


def _headline(found: list[Finding]) -> Finding:
    if failures := [FAILURES[f.code] for f in found if f.code in FAILURES]:
        return Finding("failed", False, f"THE MODEL FAILS: {'; '.join(failures)}.")
    warnings = sum(f.warning for f in found)
    reserve = f", with {count(warnings, 'warning')}" * bool(warnings)
    return Finding("passed", False, f"The model passes{reserve}.")


def _coverage(check: Check) -> Finding:
    _, most, nearly_all = check.promises
    if nearly_all.short_by(0.025) or most.short_by(0.08):
        held = _held(nearly_all if nearly_all.short_by(0.025) else most)
        return Finding("too_narrow", True, f"OVERCONFIDENT. The {held}.")
    if most.over_by(0.15):  # as when a normal's intervals are half as wide again as they need be
        harmless = check.gains["mean"].share > _NEARLY_EXACT
        text = f"INTERVALS ARE TOO WIDE. The {_held(most)}."
        return Finding("cautious" if harmless else "too_wide", True, text)
    if most.over_by(0.05):
        text = f"The {_held(nearly_all)}. Narrower ones are cautious: {_held(most)}."
        return Finding("cautious", False, text)
    fair = "about right" if abs(nearly_all.kept - 0.95) < 0.03 else "within chance"
    vague = " So few independent rows could hide a fault." * (nearly_all.rows < 30)
    return Finding("calibrated", False, f"The {_held(nearly_all)}, which is {fair}.{vague}")


def _held(promise: Promise) -> str:
    return (
        f"{promise.promised:.0%} intervals hold {promise.kept:.1%} "
        f"(± {promise.standard_error:.1%}) of the held-out rows"
    )


def _confidence(promise: Promise) -> Finding:
    text = (
        f"It gives its likeliest class {promise.promised:.1%} on average, and is right in "
        f"{promise.kept:.1%} (± {promise.standard_error:.1%}) of the held-out rows"
    )
    if promise.short_by(0.025):
        return Finding("overconfident", True, f"OVERCONFIDENT. {text}.")
    if promise.over_by(0.05):
        return Finding("cautious", True, f"UNDERCONFIDENT. {text}.")
    fair = "about right" if abs(promise.kept - promise.promised) < 0.03 else "close enough"
    return Finding("calibrated", False, f"{text}, which is {fair}.")


def _skill(check: Check) -> list[Finding]:
    classes, gains = check.examples.classes, check.gains
    if not classes and (finding := derived(gains)):
        return [finding]
    names, error = (CLASS_RIVALS, "root Brier score") if classes else (RIVALS, "RMSE")
    against = [f"{_change(gain)} that of {names[name]}" for name, gain in gains.items()]
    text = f"The {error} is {'; '.join(against)}."
    if not gains["mean"].clear and gains["mean"].share < _LARGE_GAIN:
        return [
            Finding("no_better_than_mean", True, f"NO BETTER THAN {names['mean'].upper()}. {text}")
        ]
    for name, gain in sorted(gains.items(), key=lambda item: item[1].share):
        if gain.share < -max(2 * gain.standard_error, _SLIGHT_LOSS):
            code = "beaten" if gain.share < -_GRAVE_LOSS else "slightly_beaten"
            return [Finding(code, True, f"WORSE THAN {names[name].upper()}. {text}")]
    return [Finding("skill", False, text)]


def _change(gain: Gain) -> str:
    if gain.share < -9:
        return "over ten times"
    side = "below" if gain.share >= 0 else "above"
    return f"{abs(gain.share):.1%} (± {gain.standard_error:.1%}) {side}"


def _leak(leak: Leak, error: str) -> Finding:
    sizes = (
        f"The {error} is {figure(leak.rmse_without)} on a new group, and "
        f"{figure(leak.rmse_with)} with the rest of a row's group in the fit."
    )
    if not leak.gain.clear or leak.gain.share < _SLIGHT_LEAK:
        found = f"The inputs fall into {leak.groups:,} groups. " * (not leak.declared)
        return Finding("no_leak", False, f"{found}Groups make no clear difference. {sizes}")
    if leak.declared:
        text = f"GROUPS LEAK ACROSS RANDOM FOLDS. {sizes} So the summary's scores flatter."
        return Finding("random_folds_flatter", True, text)
    text = (
        f"ROWS LEAK ACROSS FOLDS. The inputs fall into {leak.groups:,} groups of near copies. "
        f"{sizes} If new rows will come from new groups, hold out by group (groups= in Python, "
        "--groups in the command). If not, say that they are independent (groups=False, "
        "--independent)."
    )
    return Finding("leak" if leak.gain.share >= _GRAVE_LEAK else "slight_leak", True, text)
