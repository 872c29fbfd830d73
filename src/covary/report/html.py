"""Summaries and figures as HTML. All text goes through ElementTree, which escapes it."""

import base64
import io
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import Element, tostring

from covary.report.summary import Fact, Listing, Summary
from covary.report.text import inert, label
from covary.report.verdict import Finding

if TYPE_CHECKING:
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


def png(figure: "Figure") -> bytes:
    """The figure is closed afterwards."""
    return _pngs(figure, [None])[0]


def picture(figure: "Figure", description: str) -> Element:
    return _image(png(figure), description)


def panels(figure: "Figure", descriptions: Sequence[str]) -> list[Element]:
    """A picture of each panel, so that a narrow screen can stack them."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    inches = figure.dpi_scale_trans.inverted()
    boxes = [axes.get_tightbbox().transformed(inches).padded(0.04) for axes in figure.axes]  # type: ignore[union-attr]
    return list(map(_image, _pngs(figure, boxes), descriptions))


def _pngs(figure: "Figure", boxes: Sequence[Any]) -> list[bytes]:
    from matplotlib import pyplot

    streams = [io.BytesIO() for _ in boxes]
    for stream, box in zip(streams, boxes, strict=True):
        figure.savefig(stream, format="png", dpi=_DPI, bbox_inches=box, metadata={"Software": None})
    pyplot.close(figure)
    return [stream.getvalue() for stream in streams]


def _image(content: bytes, description: str) -> Element:
    image = tag("img", alt=description)
    image.set("src", "data:image/png;base64," + base64.b64encode(content).decode())
    return image
