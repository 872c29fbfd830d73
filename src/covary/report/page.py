"""The report: one HTML file, in words for a reader who knows no Gaussian processes."""

from collections.abc import Sequence
from importlib.resources import files
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

from covary import __version__
from covary.diagnose.validation import LEVEL
from covary.report import html
from covary.report.canvas import name_axes
from covary.report.check import CheckResult
from covary.report.explanation import Explanation
from covary.report.html import tag
from covary.report.result import folds_fact
from covary.report.summary import Summary
from covary.report.text import count, figure, label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_TERMS = {
    "Held-out rows": "Rows that were hidden from the model while it learned, and then predicted. "
    "They show how it will do on new rows of the same kind.",
    "Folds": "The parts into which the rows are split. Each part is held out in turn.",
    "Leak": "A held-out row has near copies among the others, such as repeats of one specimen. "
    "Predicting it is then easier than predicting a new specimen, so the scores flatter.",
    "Leave-one-out": "Each row is predicted from all the others. It is quicker than holding rows "
    "out, and a little kinder to the model.",
    "95% interval": "A range that should hold the true value 19 times in 20.",
    "RMSE": "The typical size of an error, in the target's units. Lower is better.",
    "CRPS, Brier score": "Errors that also count how well the doubt was stated. Lower is better.",
    "Log density, Log probability": "How likely the model found what happened. Higher is better.",
    "Log loss": "How unlikely the model found the true classes. Lower is better.",
    "Log evidence": "How well the model explains all the rows, allowing for its flexibility. It "
    "serves only to compare models of the same rows. Higher is better.",
    "Residuals": "The errors of the predictions.",
    "±": "Unless a table says otherwise, one standard error: the figure could easily be off by "
    "this much, and rarely by twice it.",
    "Kernel": "The model's rule for how alike two rows are. It predicts a new row from like ones.",
    "Length scale": "How far an input must move before the target changes much.",
    "Noise": "The scatter that no input explains. More rows would not remove it.",
}


def document(title: str, parts: Sequence[Element]) -> str:
    style, policy = tag("style"), tag("meta", content=_POLICY)
    style.text = files("covary.report").joinpath("page.css").read_text("utf-8")
    policy.set("http-equiv", "Content-Security-Policy")
    viewport = tag("meta", name="viewport", content="width=device-width, initial-scale=1")
    head = tag("head", tag("meta", charset="utf-8"), policy, viewport, tag("title", title), style)
    footer = tag("footer", f"Written by covary {__version__}.")
    body = tag("body", tag("h1", title), *parts, *_glossary(parts), footer)
    return "<!doctype html>\n" + html.text(tag("html", head, body, lang="en")) + "\n"


def _glossary(parts: Sequence[Element]) -> list[Element]:
    said, entries = " ".join(words for part in parts for words in part.itertext()).lower(), []
    for terms, meaning in _TERMS.items():
        if used := [term for term in terms.split(", ") if term.lower() in said]:
            entries += [tag("dt", ", ".join(used)), tag("dd", meaning)]
    return [section("Words used here", tag("dl", *entries))] if entries else []


def section(title: str, *content: Element | str) -> Element:
    paragraphs = (tag("p", item) if isinstance(item, str) else item for item in content)
    return tag("section", tag("h2", title), *paragraphs)


def judged(result: CheckResult, curve: Figure | None) -> list[Element]:
    """The verdict, the fit and the calibration. `curve` is the fit to a model's only input."""
    check, target = result.check, label(result.check.examples.target)
    headline, *found = result.findings
    warned = any(finding.warning for finding in found)
    mood = "bad" if not result.passed else "mixed" if warned else "good"
    verdict = section(
        "Can it be trusted?",
        tag("p", headline.text, kind=f"headline {mood}"),
        "To test it, some rows were hidden, the model learned again from the rest, and it then "
        f"predicted the hidden ones: {folds_fact(check.examples, check.folds).text}.",
        _key_figures(result),
        html.findings(found),
    )
    if check.examples.classes:
        honesty, *pictures = html.panels(result.plot(), ["Calibration", "Classes confused"])
        fit = "Each square counts held-out rows. Those on the diagonal got the right class."
        promise = "When the model says 80%, it should be right about 80% of the time."
    else:
        *pictures, honesty = html.panels(result.plot(), ["Predictions", "Errors", "Calibration"])
        fit = (
            f"Each dot is a held-out row. Dots near the diagonal had their {target} predicted "
            "well. The residuals should form an even cloud, mostly inside the grey band."
        )
        promise = "Each prediction comes with an interval. One of 80% should hold 80% of the rows."
    whole = [html.picture(curve, "The data and the fit")] if curve else []
    scores = html.table(result.summary().listings[0])
    reading = (
        f"{promise} If the line stays in the grey band, the model's doubt can be taken at its "
        "word. Below the band it is too sure of itself, and above it too cautious."
    )
    return [
        verdict,
        section("How close are its predictions?", *whole, fit, _gallery(pictures), scores),
        section("Does it know how sure it is?", reading, _gallery([honesty])),
    ]


def _key_figures(result: CheckResult) -> Element:
    ours, guess = (result.scores.loc[name] for name in ("model", "mean"))
    if result.check.examples.classes:
        tiles = [
            (f"{ours['accuracy']:.0%}", "of the rows get the right class"),
            (f"{guess['accuracy']:.0%}", "would, by always naming the commonest"),
            (f"{result.check.promises[0].promised:.0%}", "is how often it expects to be right"),
        ]
    else:
        tiles = [
            (
                figure(ours["rmse"]),
                f"is its typical error in {label(result.check.examples.target)}",
            ),
            (figure(guess["rmse"]), "is the error of always guessing the average"),
            (f"{ours['coverage']:.0%}", f"of the rows fall inside its {LEVEL:.0%} intervals"),
        ]
    return tag("div", *(tag("p", tag("b", a), tag("span", b)) for a, b in tiles), kind="tiles")


def effects(explanation: Explanation) -> Element:
    figures = [effect.plot() for effect in explanation.effects]
    limits = [end for each in figures for end in each.axes[0].get_ylim()]
    cards = []
    for effect, each in zip(explanation.effects, figures, strict=True):
        each.set_size_inches(4.8 + 2 * bool(each.legends), 3.2)
        each.suptitle("")
        (axes := each.axes[0]).set_ylim(min(limits), max(limits))
        name_axes(axes, axes.get_xlabel(), axes.get_ylabel())  # to fit the new size
        picture = html.picture(each, f"The effect of {effect.column}")
        caption = tag("figcaption", " ".join(effect.sentences()))
        cards.append(tag("figure", picture, caption, kind="wide" * (len(effect.quantities) > 1)))
    reading = (
        "Each curve is the average prediction as one input changes, with a band for the model's "
        "doubt. They show what goes together in these rows, which need not be cause and effect. "
        "An input can matter and yet have a flat curve, if it acts both ways in different rows."
    )
    return section(
        "What drives the prediction?",
        "A longer bar means that the prediction moves more when that input does. A grey bar could "
        "be chance.",
        html.picture(explanation.importance.plot(), "The importance of each input"),
        *([tag("p", reading), _gallery(cards)] if cards else []),
    )


def suspects(result: CheckResult) -> Element:
    title, found = "Which rows look wrong?", len(result.suspects)
    if not found:
        return section(title, "None. No row is further from its prediction than chance explains.")
    advice = (
        f"The other rows contradict {count(found, 'row')}. Such a row may be a slip of typing or "
        "measuring, or a real case that the inputs do not explain. Rows are numbered from 0, "
        "leaving out those without a target."
    )
    return section(title, advice, html.table(result.summary().listings[1]))


def verdict_of(summary: Summary, *remarks: str) -> Element:
    return section("What was found", html.findings(summary.verdict), *remarks)


def details(summary: Summary) -> Element:
    tables = [html.table(listing) for listing in summary.tables if listing.rows]
    return section("How the model was built", html.facts(summary.facts), *tables)


def _gallery(pictures: Sequence[Element]) -> Element:
    return tag("div", *pictures, kind="gallery")
