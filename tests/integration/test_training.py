"""Builds that train encoders of their own."""

import csv

import pytest

from building import best, build
from corpora import EXAMPLES, read_jsonl, write_jsonl
from harness import rejoinder
from rejoinder.local import LocalRelease
from rejoinder.release.folder import ReleaseFolder
from rejoinder_build.languages import detect_languages
from rejoinder_build.training.base_model import ENGLISH, MULTILINGUAL, choose_base_model
from tiny_models import make


@pytest.mark.slow
def test_a_seed_repeats_a_build_in_a_new_process(tmp_path):
    conversations = read_jsonl(EXAMPLES / "conversations.jsonl")[:2]
    log, base = write_jsonl(tmp_path / "log.jsonl", conversations), tmp_path / "base"
    make(base, texts=[log.read_text().lower()])
    options = "--seed", 1, "--keep-all", "--base-model", base, "--out", tmp_path / "first"
    rejoinder("build", log, *options, env={"PYTHONHASHSEED": "1"})
    second, _ = build(tmp_path / "second", log, seed=1, keep_all=True, base_model=str(base))
    assert second == ReleaseFolder(tmp_path / "first").manifest()


@pytest.mark.slow
def test_a_tiny_table_answers_paraphrases(trained_faq_release):
    edge = LocalRelease(trained_faq_release)
    answers = {record.text for record in edge.index.answers.replies()}
    with (EXAMPLES / "faq-validation.csv").open() as file:
        everything = list(csv.DictReader(file))
    rows = [row for row in everything if row["answer"] in answers]
    strays = [row["question"] for row in everything if not row["answer"]]
    assert len(rows) == 40
    assert sum(best(edge, row["question"]) == row["answer"] for row in rows) >= 26
    assert sum(best(edge, question) is None for question in strays) >= 7


@pytest.mark.slow
def test_a_chinese_table_takes_a_trimmed_multilingual_model(tmp_path):
    rows = [
        "你们几点开门？,早上九点开门。",
        "可以退货吗？,七天内可以退货。",
        "运费多少钱？,全国包邮。",
    ]
    (tmp_path / "faq.csv").write_text("\n".join(["question,answer", *rows]))
    manifest, _ = build(tmp_path / "out", tmp_path / "faq.csv")
    assert MULTILINGUAL.endswith(manifest.base_model)
    assert manifest.answers.encoder.model.size < 12e6
    edge = LocalRelease(tmp_path / "out")
    assert best(edge, "我想退货，可以吗") == "七天内可以退货。"
    assert best(edge, "Где моя посылка?") is None


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Where is my parcel? 😀", "sudo apt-get install xorg, then reboot"], ENGLISH),
        (["¿Dónde está mi paquete?", "Quiero devolver los zapatos que compré"], MULTILINGUAL),
        (["Where is my parcel?"] * 4 + ["我的包裹在哪里"], MULTILINGUAL),
    ],
)
def test_the_base_model_follows_the_language(texts, expected):
    assert choose_base_model(texts, detect_languages(texts)) == expected
