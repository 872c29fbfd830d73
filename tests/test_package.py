import subprocess
import sys

import pytest

import covary


def test_importing_loads_nothing_heavy():
    code = "import covary, sys; print({'numpy', 'sklearn', 'numba', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_public_name_resolves():
    assert all(getattr(covary, name) for name in dir(covary))
    with pytest.raises(AttributeError, match="nothing"):
        _ = covary.nothing
