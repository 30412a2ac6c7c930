"""Base models of other kinds than the default, on tiny ones that are made here."""

import os
import socket
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F

from rejoinder.errors import InputError
from rejoinder_build.training.base_model import BaseModel
from tiny_models import TEXT, make


def assert_embeds_as(folder, expected):
    base = BaseModel(str(folder), [], ("en",))
    assert base.embeddings().dtype == torch.float32
    assert F.cosine_similarity(base.embed([base.tokenize(TEXT)]), expected[None]) > 0.998


@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_text_is_embedded_as_the_model_itself_does(tmp_path, kind, dtype):
    _, states = make(tmp_path, kind, dtype)
    assert_embeds_as(tmp_path, states(f" {TEXT}").mean(0))


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda s: s[0]),
        ({"pooling_mode": "max"}, lambda s: s.amax(0)),
        ({"pooling_mode": "mean"}, lambda s: s.mean(0)),
        ({"pooling_mode": "mean", "include_prompt": False}, lambda s: s[3:].mean(0)),
    ],
)
def test_its_pooling_and_prompt_are_followed(tmp_path, settings, pool):
    prompts = {"prompts": {"query": "query: ", "document": ""}}
    _, states = make(tmp_path, pooling=settings, config_sentence_transformers=prompts)
    assert_embeds_as(tmp_path, pool(states(f"query: {TEXT}")))


def test_e5_gets_the_prompt_that_its_files_leave_out(tmp_path):
    _, states = make(folder := tmp_path / "e5-tiny")
    assert_embeds_as(folder, states(f"query: {TEXT}").mean(0))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"pooling": {"pooling_mode_weightedmean_tokens": True}}, "pools by weightedmean"),
        ({"modules": [{"type": "sentence_transformers.models.Dense"}]}, "Dense module"),
        ({"modules": [{}]}, "cannot read the settings"),
        ({"tokenizer": {}}, "cannot read the tokenizer"),
        ({"config": {"model_type": "unheard-of"}}, "cannot load"),
    ],
)
def test_what_cannot_be_followed_is_refused_with_the_cause(tmp_path, files, cause):
    make(tmp_path, **files)
    with pytest.raises(InputError, match=cause):
        BaseModel(str(tmp_path), [], ("en",)).load()


def test_case_and_spacing_do_not_distort_tokens(tmp_path):
    tokenizer, _ = make(tmp_path, "xlm-roberta")
    base = BaseModel(str(tmp_path), [], ("en",))
    for typed, meant in [("ΛΌΓΟΣ", "λόγος"), ("我 的 订单", "我的订单")]:
        assert base.tokenize(typed) == tokenizer.encode(meant, add_special_tokens=False).ids


FIND = """
from rejoinder.errors import InputError
from rejoinder_build.training import model_files
model_files._HUB_SECONDS = 0.2
for name in ("own/whole", "own/bare", "own/absent"):
    try:
        print("found", model_files.find_model(name).parents[1].name)
    except InputError as error:
        print(error)
"""


@pytest.mark.parametrize("is_silent", [True, False])
def test_a_cached_model_needs_no_hub_and_another_is_refused(tmp_path, is_silent):
    for name, files in {"whole": {"modules": []}, "bare": {}}.items():
        cached = tmp_path / f"models--own--{name}"
        make(cached / "snapshots" / ("a" * 40), **files)
        (cached / "refs").mkdir()
        (cached / "refs/main").write_text("a" * 40)
    with socket.socket() as hub:
        hub.bind(("127.0.0.1", 0))
        if is_silent:
            hub.listen()
        address = f"http://127.0.0.1:{hub.getsockname()[1]}"
        env = os.environ | {"HF_ENDPOINT": address, "HF_HUB_CACHE": str(tmp_path), "NO_PROXY": "*"}
        command = [sys.executable, "-c", FIND]
        printed = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    assert "found models--own--whole\n" in printed.stdout
    assert "found models--own--bare\n" in printed.stdout
    assert "cannot get the base model own/absent" in printed.stdout
