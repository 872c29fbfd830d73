"""Bytes to text."""

import codecs
import re

from covary.errors import InputError, warn
from covary.tables.column import option

_MARKUP = r'\s*(?:<(?:\?xml|!doctype|html|table)\b|(?:\[\s*)?\{\s*"[^"]*"\s*:)'


def decode(data: bytes, encoding: str | None) -> str:
    from bs4 import UnicodeDammit

    # A byte-order mark comes before these, and guesses come after.
    decoded = UnicodeDammit(data, user_encodings=[encoding] if encoding else ["utf-8", "cp1252"])
    text = decoded.unicode_markup or ""
    if text.count("\0", 0, 1000) > len(text[:1000]) / 20:
        raise InputError(
            "This is not a table in text, Excel or Parquet form. Save it as CSV, or if it is "
            f"text, name its encoding, as in {option('encoding', 'utf-16le')}."
        )
    if re.match(_MARKUP, text[:1000], re.IGNORECASE):
        raise InputError("This is HTML, XML or JSON, whatever its name says. Save it as CSV.")
    used = codecs.lookup(decoded.original_encoding or "utf-8").name
    certain = used.startswith("utf") or used == codecs.lookup(encoding or "utf-8").name
    doubtful = decoded.contains_replacement_characters or not certain
    if doubtful and (letter := re.search(r"[^\0-\x7f]\w{0,20}", text)):
        word = re.split(r"\W", text[max(letter.start() - 20, 0) : letter.start()])[-1] + letter[0]
        warn(
            f"The file is read as {used}, which gives words like {word!r}. If that is wrong, "
            f"name its encoding, as in {option('encoding', 'cp1250')}."
        )
    return text


def check_encoding(encoding: str | None) -> None:
    try:
        "".encode("utf-8" if encoding is None else encoding)
    except LookupError, TypeError, ValueError:
        raise InputError(
            f"{encoding!r} is not an encoding. Try one like cp1250, mac_roman or shift_jis."
        ) from None
