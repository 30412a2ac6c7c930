"""`build` and `eval`."""

import csv
import json
import subprocess
import sys

import pytest
import zstandard

from building import best, build
from corpora import EXAMPLES, recombined, write_jsonl
from harness import chat, rejoinder
from rejoinder.errors import InputError
from rejoinder.local import LocalRelease
from rejoinder.release.blobs import Key
from rejoinder.release.cluster import Cluster
from rejoinder.release.folder import ReleaseFolder
from rejoinder_build.evaluation.accuracy import evaluate
from rejoinder_build.indexing.calibration import hold_out
from rejoinder_build.readers import Columns, read_corpus

PRIVATE = ["Thanks zbigniew, it ships to elm street.", "=Call us back on 020 7946 0958."]


def stored(release):
    return [record.text for record in LocalRelease(release).whole_store.replies()]


def test_the_example_release_handles_fresh_wording(example_release):
    flows = evaluate(example_release, EXAMPLES / "validation.jsonl", Columns())
    assert flows["accuracy"] >= 0.82
    assert flows["answered"] >= 0.85
    table = EXAMPLES / "faq-validation.csv"
    faq = json.loads(rejoinder("eval", example_release, table, "--json").stdout)
    assert (faq["in_scope"], faq["out_of_scope"]) == (50, 10)
    assert faq["accuracy"] >= 0.85


def test_eval_lists_the_worst_misses_with_their_lines(example_release, tmp_path):
    (tmp_path / "wrong.csv").write_text("question,answer\nDo you sell gift cards?,Never.\n")
    printed = rejoinder(
        "eval", example_release, tmp_path / "wrong.csv", env={"COLUMNS": "999"}
    ).stdout
    assert "Do you sell gift cards?" in printed
    assert "line 2" in printed


def test_eval_ranks_one_in_ten_files_and_counts_a_tie_as_a_miss(example_release, tmp_path):
    right = "I'm sorry your parcel is late. What is your order number?"
    groups = [[right] + ["Have a lovely day!"] * 9, [right] * 10]
    rows = [f"{int(n == 0)}\tMy parcel is late\t{c}\n" for g in groups for n, c in enumerate(g)]
    (tmp_path / "groups.tsv").write_text("".join(rows))
    figures = evaluate(example_release, tmp_path / "groups.tsv", Columns())
    halves = dict.fromkeys(["r10_at_1", "r10_at_2", "r10_at_5", "r2_at_1", "p_at_1"], 0.5)
    assert figures == pytest.approx({"groups": 2, "map": 0.55, "mrr": 0.55, **halves})


def test_every_assistant_turn_has_a_home_and_the_core_is_small(big_release):
    conversations = recombined(1500, seed=0)
    said = {m["content"] for each in conversations for m in each if m["role"] == "assistant"}
    assert hold_out(read_corpus([big_release.parent / "big.jsonl"]).conversations)[1]
    assert sorted(stored(big_release)) == sorted(said)
    folder = ReleaseFolder(big_release)
    assert (
        len(Cluster.from_blob(folder.read(folder.manifest().conversations.core))) <= len(said) / 20
    )


@pytest.mark.slow
def test_without_roles_every_turn_but_the_first_is_a_reply(example_release, tmp_path):
    (tmp_path / "log.txt").write_text(
        "".join(f"Hello {n} __eou__ Good day __eou__ Bye now __eou__\n" for n in range(5))
    )
    manifest, _ = build(tmp_path / "out", tmp_path / "log.txt", model=example_release)
    assert sorted(stored(tmp_path / "out")) == ["Bye now", "Good day"]
    assert manifest.clusters() == []


def test_private_replies_are_held_back_for_review_unless_all_are_kept(example_release, tmp_path):
    replies = [PRIVATE[0], *[PRIVATE[1]] * 6, *["It is on its way."] * 5]
    chats = [chat(f"Where is no. {n}?", reply) for n, reply in enumerate(replies)]
    log, out = write_jsonl(tmp_path / "log.jsonl", chats), tmp_path / "out"
    printed = rejoinder("build", log, "--model", example_release, "--out", out).stdout
    assert "2 replies held back" in printed
    assert "cover 42% of 12" in printed
    assert stored(out) == ["It is on its way."]
    assert [row["reply"] for row in sheet_of(out)] == [f"'{PRIVATE[1]}", PRIVATE[0]]
    folder = ReleaseFolder(out)
    assert b"zbigniew" not in zstandard.decompress(
        folder.get(Key("private", folder.manifest().catalogue[0]))
    )
    assert "zbi" not in LocalRelease(out).index.messages.spelling.trigrams

    build(out, log, model=example_release, keep_all=True)
    assert "zbi" in LocalRelease(out).index.messages.spelling.trigrams
    assert len(stored(out)) == 3
    assert not (out / "held-back.csv").exists()


def sheet_of(release):
    with (release / "held-back.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_the_review_sheet_is_grouped_and_its_approved_rows_become_answers(
    example_release, tmp_path
):
    gift = [
        "Gift cards never expire.",
        "Our gift cards never expire at all.",
        "Gift cards do not expire",
    ]
    chats = [chat(f"Question {n}", reply) for n, reply in enumerate([*[PRIVATE[0]] * 2, *gift])]
    log, out = write_jsonl(tmp_path / "log.jsonl", chats), tmp_path / "out"
    with pytest.raises(InputError, match=r"held-back\.csv") as refusal:
        build(out, log, model=example_release)
    assert "keep-all" not in str(refusal.value)
    rows = sheet_of(out)
    assert [(row["reply"], row["turns"]) for row in rows] == [(gift[0], "3"), (PRIVATE[0], "2")]

    rows[0] |= {"approve": "Yes", "reply": "Gift cards never, ever expire."}
    with (out / "held-back.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    for _ in range(2):  # the sheet is replaced, and must keep the owner's work
        build(out, log, out / "held-back.csv", model=example_release)
        assert stored(out) == ["Gift cards never, ever expire."]


def test_a_rejection_is_kept_wherever_the_sheet_was_saved(example_release, tmp_path):
    replies = ["Gift cards never expire.", *PRIVATE]
    log = write_jsonl(tmp_path / "log.jsonl", [chat("Hello", reply) for reply in replies])
    sheet = tmp_path / "downloaded.csv"
    sheet.write_text(f'approve,reply\nyes,{replies[0]}\nno,"{PRIVATE[0]}"\n')
    build(tmp_path / "out", log, sheet, model=example_release)
    rows = [row for row in sheet_of(tmp_path / "out") if row["reply"] == PRIVATE[0]]
    assert [row["approve"] for row in rows] == ["no"]


def test_a_plain_list_is_found_by_its_own_words(example_release, tmp_path):
    replies = ["Gift cards never expire.", "Our bicycles come with a pump.  (Free!)"]
    (tmp_path / "list.txt").write_text("\n".join(replies))
    build(tmp_path / "out", tmp_path / "list.txt", model=example_release)
    assert best(LocalRelease(tmp_path / "out"), "Do your bicycles come with a pump?") == replies[1]


@pytest.mark.slow
def test_an_unused_macro_takes_no_message_that_the_logs_answer(example_release, tmp_path):
    macros = ["My parcel still hasn't arrived, you say?", "Our bicycles come with a pump."]
    (tmp_path / "macros.csv").write_text("\n".join(["answer", *macros]))
    files = EXAMPLES / "conversations.jsonl", tmp_path / "macros.csv"
    build(tmp_path / "out", *files, model=example_release)
    release = LocalRelease(tmp_path / "out")
    assert "order number" in best(release, "My parcel still hasn't arrived")
    assert best(release, "Do your bicycles come with a pump?") == macros[1]


@pytest.mark.slow
def test_a_long_list_is_clustered_even_without_conversations(example_release, tmp_path):
    replies = {each[1]["content"] + f" {n}" for n, each in enumerate(recombined(4100, seed=3))}
    (tmp_path / "list.txt").write_text("\n".join(sorted(replies)))
    manifest, _ = build(tmp_path / "out", tmp_path / "list.txt", model=example_release)
    assert manifest.clusters()
    assert set(stored(tmp_path / "out")) == replies


def test_a_failed_build_leaves_the_old_release_and_nothing_else(example_release, tmp_path):
    out = tmp_path / "releases" / "out"
    manifest, _ = build(out, EXAMPLES / "faq.csv", model=example_release)
    with pytest.raises(InputError, match="lacks config"):
        build(out, EXAMPLES / "faq.csv", base_model=str(tmp_path))
    assert ReleaseFolder(out).manifest() == manifest
    assert list(out.parent.iterdir()) == [out]


def test_a_build_never_replaces_other_files(tmp_path):
    (tmp_path / "thesis.txt").write_text("precious")
    with pytest.raises(InputError, match="other than a release"):
        build(tmp_path, EXAMPLES / "faq.csv")
    assert (tmp_path / "thesis.txt").read_text() == "precious"


def test_a_bad_file_is_named_before_anything_is_built(tmp_path):
    (tmp_path / "bad.jsonl").write_text(json.dumps({"messages": chat("a", "b")}) + "\n{oops\n")
    refused = rejoinder("build", tmp_path / "bad.jsonl", "--out", tmp_path / "out", check=False)
    assert refused.returncode == 2
    assert "bad.jsonl, line 2" in refused.stderr
    assert not (tmp_path / "out").exists()


def test_the_command_and_the_client_import_nothing_heavy():
    code = "import sys, rejoinder_cli.main; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "rejoinder.client" in loaded.stdout.split()
    assert not {"torch", "numpy", "fastapi", "redis"} & set(loaded.stdout.split())


@pytest.mark.parametrize(
    "module", ["rejoinder_edge.app", "rejoinder_server.app", "rejoinder_build.training.export"]
)
def test_onnxruntimes_telemetry_is_off_before_it_loads(module):
    code = f"""
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
def stop_at_onnxruntime(event, details):
    if event == "import" and details[0].startswith("onnxruntime"):
        os._exit(int(os.environ.get("ORT_DISABLE_TELEMETRY", 0)) + 10)
sys.addaudithook(stop_at_onnxruntime)
import {module}
import onnxruntime  # a service does, once a release needs it
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 11
