"""The library's messages on standard error, in the command's terms."""

import re
import sys

from covary.report.text import inert

_ARGUMENT = r"mean|warp|solver|hyperparameters|kernel|noise|latent|likelihood|inference"
_REWORDINGS = [
    (r" \(\w+=(?:[^()]|\([^()]*\))*? in Python\)| \(header=\)", ""),
    (r" Variances for each row go to fit\(.*\)\.", " Variances for each row go in --noise-column."),
    (r"noise must be None, (a variance of 0 or more), or a Param", r"--noise must be \1"),
    (rf"\b({_ARGUMENT})=['\"](\w+)['\"]", r"--\1 \2"),
    (rf"^(Error: )({_ARGUMENT})(?= cannot be)", r"\1--\2"),
    (r"^Error: (exposure|trials|censored)(?:=|(?= is| must))", r"Error: --\1"),
    (r"pass pandas\.Categorical\(y, .*\)\.", "list them from the lowest with --order."),
    (r"^Error: noise is", "Error: --noise-column is"),
    (r"(?<=Choose from 'auto', )None", "'none'"),
    (r"random_state must be a whole number, .*, not", "--seed must be 0 or more, not"),
]


def say(message: str) -> None:
    for pattern, replacement in _REWORDINGS:
        message = re.sub(pattern, replacement, message)
    print(inert(message), file=sys.stderr, flush=True)
