from pathlib import Path

import pytest

from reading import read_responses


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_file(name, content):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write_file


@pytest.fixture
def read(write):
    return lambda content, name="t.csv", **options: read_responses([write(name, content)], **options)
