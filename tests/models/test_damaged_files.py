"""A file of every kind of model and study, damaged or edited at random."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest

import covary
from covary import InputError
from covary.models import archive

HERE = Path(__file__).parent
FILES = [*sorted(HERE.glob("format_1/*.covary")), HERE.parent / "decide/study-1.covary"]
each_file = pytest.mark.parametrize("stored", FILES, ids=lambda path: path.stem)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "odd.covary"


def document_of(path):
    with path.open("rb") as stream:
        return archive.read(stream)


def members_of(path):
    with zipfile.ZipFile(path) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def zip_up(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as opened:
        for name, content in members.items():
            opened.writestr(name, content)


@each_file
def test_damaged_bytes_are_noticed_or_harmless(stored, path):
    whole, rng = stored.read_bytes(), np.random.default_rng(0)
    expected = json.dumps(document_of(stored), default=np.ndarray.tolist)
    headers = [found.start() for found in re.finditer(rb"PK[\1\3\5]|\x93NUMPY", whole)]
    for _ in range(12):
        at = (
            rng.choice(headers) + rng.integers(40)
            if rng.random() < 0.7
            else rng.integers(len(whole))
        )
        slip = rng.bytes(rng.integers(3)) if rng.random() < 0.8 else bytes(512)
        path.write_bytes(
            whole[:at] + slip + whole[at + (len(slip) or rng.integers(1, len(whole))) :]
        )
        try:
            covary.load(path)
        except InputError as error:
            assert path.name in str(error)
        else:
            assert json.dumps(document_of(path), default=np.ndarray.tolist) == expected


@each_file
def test_an_edit_with_a_zip_tool_is_noticed(stored, path):
    archive.write(path, document_of(stored))
    members, rng = members_of(path), np.random.default_rng(0)
    arrays = [name for name in members if name.endswith(".npy")]
    first, second = max(arrays, key=lambda name: len(members[name])), rng.choice(arrays)
    text = members["model.json"]
    digit = rng.choice([found.end() for found in re.finditer(rb'": (?=[1-8])', text)][1:])
    for edited in [
        members | {"model.json": text[:digit] + b"9" + text[digit + 1 :]},
        members | {first: members[first][:-1] + bytes([members[first][-1] ^ 1])},
        {name: content for name, content in members.items() if name != second},
        {name: content for name, content in members.items() if name != "seal.json"},
    ]:
        zip_up(path, edited)
        with pytest.raises(InputError, match="changed after it was saved"):
            covary.load(path)


def test_a_file_that_was_only_zipped_again_opens(path):
    stored = HERE / "format_1/hinge.covary"
    zip_up(path, dict(reversed(members_of(stored).items())), zipfile.ZIP_DEFLATED)
    assert covary.load(path).kernel_ == covary.load(stored).kernel_


def places(value):
    """Each container within a document, with each of its keys."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [place for key in keys for place in [(value, key), *places(value[key])]]


@pytest.mark.filterwarnings("ignore")
@each_file
def test_a_document_that_another_program_wrote_opens_or_is_refused(stored, path):
    rng = np.random.default_rng(0)
    for _ in range(4):
        document = document_of(stored)
        holder, key = (found := places(document))[rng.integers(len(found))]
        odd = [None, "x", -1, 10**9, 1e300, [], {}, np.zeros(3), np.zeros((0, 10**9))]
        holder[key] = odd[rng.integers(len(odd))]
        archive.write(path, document)
        try:
            assert type(covary.load(path)).__name__ == document["model"]
        except InputError as error:
            assert path.name in str(error)


@pytest.mark.parametrize(
    "text", ["[" * 100_000, "[]", "null", '{"format": "covary"}', "9" * 9999], ids=len
)
def test_odd_json(path, text):
    zip_up(path, {"model.json": text})
    with pytest.raises(InputError, match="damaged"):
        covary.load(path)
    with pytest.raises(InputError, match="damaged"):
        covary.Optimizer({"x": (0, 1)}, path=path)


def test_a_setting_may_have_the_name_that_marks_an_array(path):
    covary.Optimizer({"$array": (0, 1)}).save(path)
    assert covary.load(path).ask() == {"$array": 0.5}
