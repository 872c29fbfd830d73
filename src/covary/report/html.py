"""Summaries and figures as HTML. All text goes through ElementTree, which escapes it."""

import base64
import io
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, tostring

from covary.report.summary import Fact, Listing, Summary
from covary.report.text import inert, label
from covary.report.verdict import Finding

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DPI = 130
_SHORT_FACTS = ("Rows", "Inputs", "Kernel", "Noise")


def tag(name: str, /, *content: Element | str, **attributes: str) -> Element:
    """An element that holds either text or other elements. `kind` is its class.

    >>> text(tag("p", tag("b", "<script>"), kind="note"))
    '<p class="note"><b>&lt;script&gt;</b></p>'
    """
    named = {"class" if key == "kind" else key: inert(v) for key, v in attributes.items() if v}
    element = Element(name, named)
    element.text = inert("".join(item for item in content if isinstance(item, str)))
    element.extend(item for item in content if isinstance(item, Element))
    return element


def text(element: Element) -> str:
    return tostring(element, encoding="unicode", method="html")


def facts(each: Iterable[Fact]) -> Element:
    rows = [tag("tr", tag("th", f.label), tag("td", f.text)) for f in each if f.text]
    return tag("table", *rows, kind="facts")


def table(listing: Listing) -> Element:
    header = tag("tr", *(tag("th", cell) for cell in listing.header))
    rows = [tag("tr", *(tag("td", cell) for cell in row)) for row in listing.rows]
    grid = tag("table", tag("caption", listing.title), tag("thead", header), tag("tbody", *rows))
    return tag("div", grid, *([tag("p", listing.note)] if listing.note else []), kind="listing")


def findings(each: Sequence[Finding]) -> Element:
    return tag("ul", *(tag("li", tag("strong", f.text) if f.warning else f.text) for f in each))


def short_form(summary: Summary) -> str:
    """For a notebook, whose own styles apply. The rest of the summary is folded away."""
    first = [fact for fact in summary.facts if fact.label in _SHORT_FACTS]
    rest = facts(fact for fact in summary.facts if fact.label not in _SHORT_FACTS)
    tables = [table(listing) for listing in summary.tables if listing.rows]
    title = tag("p", tag("strong", title_of(summary)))
    more = tag("details", tag("summary", "Details"), rest, *tables)
    whole = tag("div", title, findings(summary.verdict), facts(first), more)
    whole.set("class", "tex2jax_ignore mathjax_ignore")  # or a name with two $ becomes a formula
    for cell in whole.iterfind(".//table[@class='facts']/tr/*"):
        cell.set("style", "text-align: left")
    return text(whole)


def title_of(summary: Summary) -> str:
    return f"{summary.model} of {label(summary.target, 80)}"


def picture(figure: Figure, description: str) -> Element:
    """The figure is closed afterwards."""
    return _image(_pngs(figure, [figure.axes])[0], description)


def panels(figure: Figure, descriptions: Sequence[str]) -> list[Element]:
    return list(map(_image, pieces(figure), descriptions, strict=True))


def pieces(figure: Figure) -> list[bytes]:
    """A PNG of each panel, so that a narrow screen can stack them. Panels that share a legend, a
    title or a colour bar stay together. The figure is closed afterwards."""
    if figure.legends or figure.get_suptitle() or not all(a.get_title() for a in figure.axes):
        return _pngs(figure, [figure.axes])
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    return _pngs(figure, [[axes] for axes in figure.axes])


def _pngs(figure: Figure, groups: Sequence[Sequence[Axes]]) -> list[bytes]:
    from matplotlib import pyplot

    streams = [io.BytesIO() for _ in groups]
    for stream, group in zip(streams, groups, strict=True):
        for axes in figure.axes:
            axes.set_visible(axes in group)
        figure.savefig(
            stream, format="png", dpi=_DPI, bbox_inches="tight", metadata={"Software": None}
        )
    pyplot.close(figure)
    return [stream.getvalue() for stream in streams]


def _image(content: bytes, description: str) -> Element:
    image = tag("img", alt=description)
    image.set("src", "data:image/png;base64," + base64.b64encode(content).decode())
    return image
