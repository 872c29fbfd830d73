"""How large a table may be. Past these sizes, reading would exhaust memory before it failed."""

from covary.errors import InputError

LIMITS = {"bytes": 4 * 2**30, "columns": 20_000, "cells": 500_000_000}


def check_size(count: int, unit: str) -> None:
    if count > LIMITS[unit]:
        raise InputError(
            f"The table holds more than {LIMITS[unit]:,} {unit}, which is the limit. "
            "Keep only the rows and columns that you need."
        )
