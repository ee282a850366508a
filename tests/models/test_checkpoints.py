import json
import shutil

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save_file

from langspan.errors import InputError
from langspan.models import checkpoints

CONFIG = {"num_hidden_layers": 3, "hidden_size": 8, "max_position_embeddings": 128}
SIZES = {"layers": 3, "width": 8, "context": 128, "parameters": 48}


@pytest.fixture(autouse=True)
def hub_cache(tmp_path, monkeypatch):
    """An empty cache, and no network."""
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my model"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(CONFIG))
    shards = {"a": "model-1.safetensors", "b": "model-2.safetensors"}
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    save_file({"a": np.zeros((5, 8), np.float32)}, folder / shards["a"])
    save_file({"b": np.zeros(8, np.float32)}, folder / shards["b"])
    return folder


def test_a_folders_revision_follows_its_weights_and_template_and_nothing_else(folder):
    record = checkpoints.fetch(str(folder))
    assert record == {"path": str(folder), "revision": record["revision"], "local": True} | SIZES
    (folder / "README.md").write_text("notes")
    assert checkpoints.fetch(str(folder)) == record
    save_file({"b": np.ones(8, np.float32)}, folder / "model-2.safetensors")
    retrained = checkpoints.fetch(str(folder))
    (folder / "chat_template.jinja").write_text("Q")
    assert len({r["revision"] for r in (record, retrained, checkpoints.fetch(str(folder)))}) == 3


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("pytorch_model-2.safetensors", True),
        ("additional_chat_templates/tools.jinja", True),
        ("tokenizer_config.json", True),
        ("eval_results.json", False),
        ("model-unused.safetensors", False),
    ],
)
def test_a_folders_revision_is_of_the_files_that_transformers_reads(folder, name, counts):
    shards = {"a": "model-1.safetensors", "b": "pytorch_model-2.safetensors"}
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    (folder / "model-2.safetensors").rename(folder / shards["b"])
    (folder / "additional_chat_templates").mkdir()
    record, digests = checkpoints.fetch(str(folder)), checkpoints.local_digests(str(folder), None)
    save_file({"b": np.ones(8, np.float32)}, folder / name)
    assert (checkpoints.fetch(str(folder))["revision"] != record["revision"]) == counts
    assert (checkpoints.local_digests(str(folder), None) != digests) == counts


def test_a_branch_is_recorded_as_its_commit_which_later_jobs_keep_when_the_branch_moves(folder, hub_cache):
    repository, old, new = hub_cache / "models--lab--tiny", "a" * 40, "b" * 40
    for commit in (old, new):
        shutil.copytree(folder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(old)
    record = checkpoints.fetch("lab/tiny")
    assert record == {"path": "lab/tiny", "revision": old, "local": False} | SIZES
    (repository / "refs" / "main").write_text(new)
    assert checkpoints.located(record["path"], record["revision"], offline=True).name == old


@pytest.mark.parametrize(
    ("path", "message"),
    [("lab/absent", "hf download lab/absent"), ("./no/such/folder", "neither a folder nor a hub id")],
)
def test_a_model_that_cannot_be_had_says_what_to_do(path, message):
    with pytest.raises(InputError, match=message):
        checkpoints.fetch(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model-2.safetensors", None, r"model-2\.safetensors cannot be read"),
        ("model-1.safetensors", "cut", r"model-1\.safetensors cannot be read"),
        ("config.json", None, r"no readable config\.json"),
        ("config.json", "{}", "none of num_hidden_layers"),
    ],
)
def test_a_broken_checkpoint_is_refused_before_any_job_is_queued(folder, name, content, message):
    (folder / name).unlink()
    if content:
        (folder / name).write_text(content)
    with pytest.raises(InputError, match=message):
        checkpoints.fetch(str(folder))


def test_a_folder_has_no_revision(folder):
    with pytest.raises(InputError, match="remove `revision`"):
        checkpoints.fetch(str(folder), "main")
