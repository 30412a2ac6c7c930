"""The weekly round: `gaps`, a reviewed sheet, `build --usage`, `compare`, and `eval`'s figures."""

import copy
import csv
import json
import re
import stat
from dataclasses import replace

import pytest

from corpora import EXAMPLES, write_jsonl
from harness import chat, free_port, rejoinder
from logs import log, turns
from rejoinder.errors import InputError
from rejoinder.local import LocalRelease
from rejoinder.release.usage import COUNTS, Usage
from rejoinder.retrieval.call import Request
from rejoinder.text.messages import Turn
from rejoinder.text.normalising import reply_id
from rejoinder_build.corpus import Corpus
from rejoinder_build.evaluation.accuracy import evaluate
from rejoinder_build.evaluation.comparison import compare
from rejoinder_build.evaluation.gaps import find_gaps, write_gaps
from rejoinder_build.readers import Columns, read_corpus

QUESTIONS = EXAMPLES / "faq-validation.csv"
LOGS = EXAMPLES / "validation.jsonl"
HOURS = "What are your opening hours?"
PIANOS = "Sorry, we do not tune pianos."
TUNING = ["Can you tune my piano?", "can you tune my piano?", "My piano needs tuning"]
PERU = "=What is the capital of Peru?"


@pytest.fixture(scope="module")
def shop(example_release):
    return LocalRelease(example_release)


@pytest.fixture
def logs(tmp_path):
    silenced = (EXAMPLES / "silence.txt").read_text().splitlines()[0]
    conversations = [
        chat(PERU),  # nobody answered it
        *(chat(question, PIANOS) for question in TUNING),
        chat(HOURS, "Our support team is here Monday to Saturday, from 8 am to 8 pm."),
        chat(silenced, "I will fetch a manager."),
        chat("xkcdq zzvwp qqjjx", "Pardon?"),
    ]
    return write_jsonl(tmp_path / "week.jsonl", conversations)


def read_sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_table(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def offered(release, question):
    return release.respond(Request([Turn("user", question)])).suggestions


@pytest.mark.slow
def test_a_round_fills_the_approved_gap_and_favours_what_was_sent(
    example_release, shop, logs, tmp_path
):
    sheet, backup, out = tmp_path / "gaps.csv", tmp_path / "backup", tmp_path / "next"
    done = rejoinder(
        "gaps", example_release, logs, "--json", "--sheet", sheet, env={"PYTHONVERBOSE": "1"}
    )
    assert "import 'rejoinder.local'" in done.stderr
    assert "import 'torch'" not in done.stderr
    found = json.loads(done.stdout)
    pianos, peru = found.pop("groups")
    outcomes = {"suggested": 1, "silenced": 1, "illegible": 1, "automatic": 0, "gaps": 4}
    assert found == {"messages": 7, **outcomes, "needs_look_up": 0, "written_otherwise": 0}
    assert [(m["text"], m["count"]) for m in pianos["messages"]] == [(TUNING[0], 2), (TUNING[2], 1)]
    assert (pianos["answers"], peru["answers"]) == ([{"text": PIANOS, "count": 3}], [])

    rows = read_sheet(sheet)
    assert stat.S_IMODE(sheet.stat().st_mode) == 0o600
    assert [row["question"] for row in rows] == [TUNING[0], TUNING[2], f"'{PERU}"]
    assert not read_corpus([sheet]).answers
    marked = [row | {"approve": "yes" if row["group"] == "1" else ""} for row in rows]
    write_table(sheet, [rows[0], *(row.values() for row in marked)])

    before = dict(
        zip((r.id for r in shop.whole_store.replies()), shop.whole_store.priors, strict=True)
    )
    logged = read_corpus([EXAMPLES / "conversations.jsonl"]).conversations
    whole_turns = {reply_id(turn.text) for each in logged for turn in each.turns}
    rare = min(sorted(before.keys() & whole_turns), key=before.get)
    backup.mkdir()
    (backup / "usage.json").write_bytes(COUNTS.dump_json({rare: Usage(5000, 5000, 0)}))
    sources = EXAMPLES / "conversations.jsonl", EXAMPLES / "faq.csv", sheet
    rejoinder("build", *sources, "--model", example_release, "--usage", backup, "--out", out)

    release = LocalRelease(out)
    assert offered(release, TUNING[2])[0].reply.text == PIANOS
    assert not offered(release, PERU)
    store = release.whole_store
    after = dict(zip((reply.id for reply in store.replies()), store.priors, strict=True))
    assert after[rare] == max(after.values()) > before[rare]
    report = compare(shop, release, logs, Columns())
    # With --model, another encoder groups the logged sentences, so a few of those may differ.
    assert [text for text in report["replies_gained"] if reply_id(text) not in whole_turns] == [
        PIANOS
    ]
    assert report["better_calls"] == 3


def test_gaps_never_writes_over_a_file(example_release, logs, tmp_path):
    (sheet := tmp_path / "faq.csv").write_text("mine")
    done = rejoinder("gaps", example_release, logs, "--sheet", sheet, check=False)
    assert (done.returncode, sheet.read_text()) == (2, "mine")
    assert "exists" in done.stderr


def test_the_sheet_warns_of_rows_that_fit_one_customer_and_keeps_their_brand(shop, tmp_path):
    known = {"variables": {"name": "Bram", "tier": "am"}, "metadata": {"brand": "moss"}}
    said = TUNING[0], {"tuner": "Ada"}, "A: Bram, write to ada@example.com"
    corpus = Corpus([log(*said, **known)])
    write_gaps(find_gaps(shop, corpus, min_confidence=1).groups, tmp_path / "gaps.csv")
    [row] = read_sheet(tmp_path / "gaps.csv")
    assert (row["question"], row["brand"]) == (TUNING[0], "moss")
    assert row["warning"] == "e-mail address; this customer's name; after a look-up"


def test_a_week_without_gaps_gives_a_sheet_that_a_build_can_read(shop, tmp_path):
    corpus = read_corpus([write_jsonl(tmp_path / "week.jsonl", [chat(HOURS, "All day.")])])
    write_gaps(find_gaps(shop, corpus).groups, tmp_path / "gaps.csv")
    assert not read_corpus([tmp_path / "gaps.csv"]).answers


def test_a_file_without_messages_is_refused(shop, tmp_path):
    macros = write_table(tmp_path / "macros.csv", [["answer"], ["Hello!"]])
    with pytest.raises(InputError, match="no customer messages"):
        find_gaps(shop, read_corpus([macros]))
    with pytest.raises(InputError, match="no message with a known right answer"):
        compare(shop, shop, macros, Columns())


def test_compare_sees_a_servers_live_edits_and_exits_1_only_for_worse(example_release, shop, stack):
    server = stack.serving(example_release, env={"REJOINDER_READ_TOKEN": "reader"})
    texts = {answer.text for answer in read_corpus([QUESTIONS]).answers[:8]}
    ids = {record.id for record in shop.index.answers.replies() if record.text in texts}
    edits = {"change": [{"id": key, "removed": True} for key in ids], "add": [{"text": PIANOS}]}
    server.admin.patch("/replies", json=edits).raise_for_status()

    done = rejoinder("compare", example_release, server.url, QUESTIONS, "--json", check=False)
    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"]) == (1, "worse")
    assert (report["replies_gained"], report["replies_lost"]) == ([PIANOS], sorted(texts))
    # A question that the release got wrong anyway has not become worse.
    asked = [(a.text, q) for a in read_corpus([QUESTIONS]).answers[:8] for q in a.examples]
    firsts = [(text, shop.respond(Request([Turn("user", q)], 1)).suggestions) for text, q in asked]
    were_right = {text for text, found in firsts if found and found[0].reply.text == text}
    assert {call["expected"] for call in report["worse_calls"]} == were_right
    assert len(were_right) >= 6
    change = report["figures"]["right"]["change"]
    assert change["low"] < change["value"] < change["high"] < 0

    # A publish would keep those edits, so a build is judged with them.
    for env in ({}, {"REJOINDER_ADMIN_TOKEN": "", "REJOINDER_READ_TOKEN": "reader"}):
        done = rejoinder("compare", server.url, example_release, QUESTIONS, "--json", env=env)
        report = json.loads(done.stdout)
        assert (report["replies_gained"], report["replies_lost"]) == ([], [])
        assert (report["verdict"], report["better_calls"]) == ("no clear difference", 0)


def reworded(release, change):
    """A copy whose replies say something else."""
    stored = [*release.index.answers.replies(), *release.whole_store.replies()]
    wordings = {reply.id: change(reply.text) for reply in stored}
    worse, overlay = copy.copy(release), replace(release.index.overlay, wordings=wordings)
    worse.index = release.index.edited(release.index.manifest, overlay)
    return worse


@pytest.mark.parametrize(
    ("change", "file", "verdict"),
    [
        (lambda text: re.sub(r"\d+", lambda n: str(int(n[0]) + 1), text), QUESTIONS, "false"),
        (lambda text: re.sub(r"\b(is|are|can|will) ", r"\1 not ", text), QUESTIONS, "false"),
        (lambda text: text.replace("{order}", "31337"), EXAMPLES / "conversations.jsonl", "false"),
        (lambda _: "Have a nice day.", LOGS, "right"),
        (lambda text: text.replace("I'm ", "I am ").replace("I've ", "I have "), LOGS, None),
    ],
)
def test_compare_fails_what_is_false_or_beside_the_point_and_passes_a_rewording(
    shop, change, file, verdict
):
    report = compare(shop, reworded(shop, change), file, Columns())
    assert (report["verdict"] == "worse") == bool(verdict)
    assert verdict != "false" or (report["decided_by"] == "false" and report["false_calls"])


@pytest.mark.slow
def test_an_approved_row_keeps_to_its_point_of_a_conversation(example_release, shop, tmp_path):
    held = {"order": 70707, "status": "impounded"}
    said = "Where is order 70707?", held, "A: Customs are holding order 70707."
    write_gaps(find_gaps(shop, Corpus([log(*said)])).groups, sheet := tmp_path / "gaps.csv")
    [row] = read_sheet(sheet)
    lost = row | {"answer": "It is lost.", "context": ""}  # and its log is not among the files
    write_table(sheet, [row, *((each | {"approve": "yes"}).values() for each in (row, lost))])
    sources = EXAMPLES / "conversations.jsonl", EXAMPLES / "faq.csv", sheet
    done = rejoinder("build", *sources, "--model", example_release, "--out", tmp_path / "next")
    assert "rows whose conversation is in none of the files" in done.stdout + done.stderr

    def texts(*said):
        return [s.reply.text for s in release.respond(Request(turns(*said))).suggestions]

    release = LocalRelease(tmp_path / "next")
    assert texts("Track 50505", held | {"order": 50505}) == ["Customs are holding order 50505."]
    others = texts(said[0]) + texts(said[0], held | {"status": "lost"})
    assert not any("Customs" in text or "is lost" in text for text in others)


def test_a_failure_to_compare_is_no_verdict(example_release, tmp_path):
    for new in (tmp_path, f"http://127.0.0.1:{free_port()}"):
        done = rejoinder("compare", example_release, new, QUESTIONS, check=False)
        assert (done.returncode, done.stdout) == (2, "")
        assert done.stderr.startswith("error: ")


def test_a_release_is_as_good_as_itself_and_has_the_figures_of_eval(
    example_release, shop, tmp_path
):
    right = "I'm sorry your parcel is late. What is your order number?"
    rows = [f"{int(n == 0)}\tMy parcel is late\t{'Bye!' if n else right}\n" for n in range(10)]
    (groups := tmp_path / "groups.tsv").write_text("".join(rows))
    for file in (QUESTIONS, EXAMPLES / "validation.jsonl", groups):
        report, alone = (
            compare(shop, shop, file, Columns()),
            evaluate(example_release, file, Columns()),
        )
        assert (report["verdict"], report["worse_calls"]) == ("no clear difference", [])
        values = {name: each["new"]["value"] for name, each in report["figures"].items()}
        values = {name: value for name, value in values.items() if name not in ("right", "false")}
        assert values == pytest.approx({name: alone[name] for name in values})


def test_eval_counts_first_top3_and_coverage_and_tabulates_confidence(
    example_release, shop, tmp_path
):
    asked = (question for each in read_corpus([QUESTIONS]).answers for question in each.examples)
    both = next(q for q in asked if (own := offered(shop, q))[1:] and own[0].confidence >= 0.3)
    first, second, *_ = offered(shop, both)
    said = [(both, first.reply.text), (both, second.reply.text), (both, PIANOS), (PERU, "Lima.")]
    file = write_jsonl(tmp_path / "log.jsonl", [chat(*each) for each in said])
    figures = evaluate(example_release, file, Columns())
    assert [figures[name] for name in ("first", "top3", "coverage")] == [0.25, 0.5, 0.75]
    sure, unsure = (0.75, pytest.approx(1 / 3)), (0, None)
    assert first.confidence >= figures["by_confidence"][0]["min_confidence"]
    for level in figures["by_confidence"]:
        expected = sure if first.confidence >= level["min_confidence"] else unsure
        assert (level["coverage"], level["accuracy"]) == expected
