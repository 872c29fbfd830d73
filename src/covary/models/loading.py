"""Opening a model file."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from covary.errors import InputError
from covary.models import archive
from covary.models.base import Regressor
from covary.models.linear import BayesianLinearRegression
from covary.models.regressor import GPRegressor

_MODELS = {model.__name__: model for model in (GPRegressor, BayesianLinearRegression)}


def load(path: str | os.PathLike[str], **functions: Callable[..., Any]) -> Regressor:
    """Open a model that `save` wrote.

    A file holds no code. If the model was given a function, such as `mean=f`, give it again
    here under the same name.
    """
    with Path(path).expanduser().open("rb") as stream:
        try:
            document = archive.read(stream)
            if document["model"] not in _MODELS:
                raise archive.NewerFile(
                    f"holds a {document['model']!r}, which this covary does not have. "
                    "Upgrade covary to open it."
                )
            return _MODELS[document["model"]]._from_document(document, functions)
        except archive.NewerFile as error:
            raise InputError(f"{path} {error}") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (*archive.DAMAGE, OSError) as error:
            raise InputError(
                f"{path} is damaged, or is not a covary model ({error}). "
                "Restore it from a copy, or fit the model again."
            ) from error
