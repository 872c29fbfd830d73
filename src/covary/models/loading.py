"""Opening a model file."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import covary
from covary.errors import InputError
from covary.models import archive


def load(
    path: str | os.PathLike[str],
    *,
    rows: tuple[Any, ...] | None = None,
    **functions: Callable[..., Any],
) -> Any:
    """Open a model that `save` wrote.

    A file holds no code. If the model was given a function, such as `mean=f`, give it again
    here under the same name. A GP that was fitted on Dask takes its `rows` again, as (X, y) or
    (X, y, keywords of `fit`), if it predicts from neighbours.
    """
    model = _opened(path, functions)
    if rows is not None:
        from covary.models.on_dask.stored import give_rows

        give_rows(model, *rows)
    return model


def _opened(path: str | os.PathLike[str], functions: dict[str, Callable[..., Any]]) -> Any:
    with Path(path).expanduser().open("rb") as stream:
        try:
            document = archive.read(stream)
            kind = getattr(covary, document["model"], None)
            if not hasattr(kind, "_from_document"):
                raise archive.NewerFile(
                    f"holds a {document['model']!r}, which this covary does not have. "
                    "Upgrade covary to open it."
                )
            model = kind._from_document(document, functions)  # type: ignore[union-attr]
            if hasattr(model, "_opened_from"):  # a study goes on saving itself there
                model._opened_from(path)
            return model
        except archive.NewerFile as error:
            raise InputError(f"{path} {error}") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except archive.DAMAGE as error:
            raise InputError(
                f"{path} is damaged, or is not a covary model ({error}). "
                "Restore it from a copy, or fit the model again."
            ) from error
