"""Constraints as text, against Python's own reading of them."""

from contextlib import suppress

import numpy as np
import pytest
import random_text

from covary import InputError, Integer, Optimizer
from covary.decide.constraints import Constraints
from covary.decide.space import Space

SPACE = Space({"a": (-2, 3), "b": (0, 5), "e": Integer(1, 9), "kind": ["p", "q"]})
ROWS = SPACE.rows(np.random.default_rng(0).random((12, 4)))


def test_random_text_means_what_it_means_in_python():
    rng, compared = np.random.default_rng(0), 0
    for _ in range(200):
        text = random_text.condition(rng, ["a", "b", "e"])
        with suppress(ZeroDivisionError):
            expected = [eval(text, SPACE.params(row)) for row in ROWS]
            assert Constraints([text], SPACE).hold(ROWS).tolist() == expected, text
            compared += 1
    assert compared > 150


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_mistyped_text_is_read_or_refused_with_a_reason():
    rng, refused = np.random.default_rng(1), 0
    odd = [*random_text.ODD, "1j", "...", "b'x'", "f'{a}'", "abs", "_0", "_9", "a.b", "(a < b)"]
    for _ in range(300):
        text = random_text.condition(rng, ["a", "b", "e"])
        for slip in (
            random_text.mistyped(rng, text),
            text.replace("0.137", random_text.pick(rng, odd)),
        ):
            try:
                assert Constraints([slip], SPACE).hold(ROWS).shape == (len(ROWS),)
            except InputError as error:
                assert str(error).startswith("The constraint ")
                refused += 1
    assert 200 < refused < 600


def test_a_long_sum_is_not_a_deep_one():
    total = " + ".join(["a", "b"] * 600)
    params = Optimizer({"a": (0, 1), "b": (0, 1)}, f"{total} == 150").ask()
    assert params["a"] + params["b"] == pytest.approx(0.25)
