"""`build`."""

import os
import time
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from rejoinder.allocator import keep_freed_blocks
from rejoinder.errors import InputError, needing
from rejoinder.text.topics import TOPICS
from rejoinder_build.corpus import Answer, ApprovedCorrection, Corpus, FileLine
from rejoinder_build.papers.methods import Clustering, Form, Kind, Methods
from rejoinder_build.readers import Columns, read_corpus, read_messages
from rejoinder_cli.column_options import with_column_options
from rejoinder_cli.common import say
from rejoinder_cli.reading import show_summary

if TYPE_CHECKING:
    from rejoinder_build.pipeline import Built

app = typer.Typer()


def _method(meaning: str, *names: str, **limits: Any) -> Any:
    return Option(*names, help=meaning, rich_help_panel="The papers' methods", **limits)


Encoder = Annotated[Kind | None, _method("Train one of Pandelea et al.'s encoders.")]
Multitask = Annotated[Form | None, _method("Have it learn same-conversation similarity too.")]
Units = Annotated[int, _method("The size of those encoders' GRUs.", min=1, max=1024)]
Epochs = Annotated[
    int | None, _method("Epochs of any encoder. Theirs take 6, or 8 with similarity.", min=1)
]
Vectors = Annotated[Path | None, _method("A GloVe or word2vec text file.", metavar="FILE")]
Teacher = Annotated[bool, _method("Distil from a fine-tuned cross-encoder.", "--teacher")]
Lambda = Annotated[
    float, _method("The teacher's share of the loss.", "--teacher-weight", "--lambda", min=0, max=1)
]
Clusters = Annotated[Clustering | None, _method("Give each reply one cluster, by Algorithm 1.")]
Count = Annotated[int, _method("How many such clusters.", min=2, max=1000)]
Searched = Annotated[int, _method("How many of them a call searches at first.", min=1, max=1000)]
Sentences = Annotated[int, _method("How many sentences of a dialogue are clustered.", min=1)]
Reranker = Annotated[Literal["dhn"] | None, _method("Add Li et al.'s deep hybrid network.")]
Layers = Annotated[int, _method("Its layers, L.", min=6, max=48)]
Growth = Annotated[int, _method("Its kernels a layer, k.", min=1, max=128)]
Turns = Annotated[int, _method("The last turns that it reads.", min=1, max=32)]
Length = Annotated[int, _method("The tokens that it reads of each.", min=4, max=64)]


@app.command()
@with_column_options
def build(
    files: Annotated[list[Path], Argument(help="Conversations, FAQ tables and lists of replies.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the release goes.")],
    columns: Columns,
    valid: Annotated[
        Path | None, Option(metavar="FILE", help="Calibrate on this, and hold nothing out.")
    ] = None,
    keep_all: Annotated[
        bool,
        Option("--keep-all", help="The corpus is public or vetted: keep every reply as written."),
    ] = False,
    approved_only: Annotated[
        bool,
        Option("--approved-only", help="Learn from the logs, but offer approved answers alone."),
    ] = False,
    silence: Annotated[
        Path | None, Option(metavar="FILE", help="Example messages that must get no suggestion.")
    ] = None,
    allow_topic: Annotated[
        list[str] | None,
        Option(metavar="TOPIC", help=f"Do not silence this one of {', '.join(TOPICS)}."),
    ] = None,
    usage: Annotated[
        Path | None,
        Option(metavar="DIR", help="A pulled backup: learn from its usage counts and corrections."),
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="DIR", help="Reuse this release's encoders, without training.")
    ] = None,
    base_model: Annotated[
        str | None,
        Option(metavar="NAME|DIR", help="A sentence encoder on the Hugging Face hub, or a folder."),
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Makes a build repeatable.")] = 0,
    encoder: Encoder = None,
    multitask: Multitask = None,
    units: Units = Methods.units,
    epochs: Epochs = None,
    word_vectors: Vectors = None,
    teacher: Teacher = False,
    teacher_weight: Lambda = Methods.teacher_weight,
    clusters: Clusters = None,
    cluster_count: Count = Methods.cluster_count,
    search_clusters: Searched = Methods.search_clusters,
    best_sentences: Sentences = Methods.best_sentences,
    reranker: Reranker = None,
    dhn_layers: Layers = Methods.dhn_layers,
    dhn_growth: Growth = Methods.dhn_growth,
    dhn_turns: Turns = Methods.dhn_turns,
    dhn_length: Length = Methods.dhn_length,
) -> None:
    """Train on your files, and write a release."""
    options = locals()  # each field of `Methods` has an option of the same name
    methods = Methods(**{field.name: options[field.name] for field in fields(Methods)})
    started = time.monotonic()
    methods.check(reuses_encoders=model is not None)
    allowed_topics = set(allow_topic or ())
    if unknown := allowed_topics.difference(TOPICS):
        raise InputError(f"--allow-topic takes {', '.join(TOPICS)}, and not {min(unknown)}")
    # torch's threads spin while they wait, which makes a build crawl on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    keep_freed_blocks()
    with needing("build"):
        corpus = read_corpus(files, columns)
        validation = read_corpus([valid], columns, every_override=False) if valid else Corpus()
        silenced = read_messages(silence) if silence else []
        sent = {}
        if usage:
            sent = _times_sent(usage)
            corpus.corrected += _corrections_in(usage)
        show_summary(corpus)
        # This comes last, so that a bad file is named before the long wait for torch.
        from rejoinder_build import pipeline

    config = pipeline.BuildConfig(
        corpus, validation, silenced, keep_all, model, base_model, seed, approved_only, sent
    )
    config = replace(config, allowed_topics=[topic for topic in TOPICS if topic in allowed_topics])
    if methods != Methods():
        from rejoinder_build.papers.strategy import PaperStrategy

        config = replace(config, strategy=partial(PaperStrategy, methods))
    built = pipeline.build(config, out)
    _report(built, corpus, out, time.monotonic() - started)


def _times_sent(backup: Path) -> dict[str, int]:
    from rejoinder.release.usage import read_usage

    return {reply_id: usage.sent for reply_id, usage in read_usage(backup).items()}


def _corrections_in(backup: Path) -> list[ApprovedCorrection]:
    """The live corrections of a pulled backup, in the order in which they were made."""
    from rejoinder.release.folder import ReleaseFolder
    from rejoinder_server.backups import logged_edits

    made = []
    for edit in logged_edits(ReleaseFolder(backup)).values():
        if not edit.removed:
            made += [(correction, edit) for correction in edit.corrections]
    made.sort(key=lambda pair: pair[0].made_at)

    approved = []
    for number, (correction, edit) in enumerate(made, 1):
        reply = edit.over(None)
        if not reply:
            continue
        source = FileLine("a live correction", number)
        answer = Answer(reply.text, source, reply.id, [], dict[str, Any](reply.metadata))
        approved.append(
            ApprovedCorrection(
                answer,
                correction.call.turns,
                variables=correction.call.variables,
                rules=correction.rules,
                by_words=correction.by_words,
                confirmed=correction.confirmed,
            )
        )
    return approved


def _report(built: "Built", corpus: Corpus, out: Path, seconds: float) -> None:
    from rejoinder_build.replies.coverage import coverage_report

    manifest, replies = built
    say(f"Built release {manifest.release_id()} in {seconds:.0f} s: {out}")
    say(f"  {len(replies.approved):,} approved answers, {len(replies.logged()):,} logged replies")
    templates = {row.entry.id for row in replies.rows if row.rules.is_learnt}
    if templates:
        say(f"  {len(templates):,} of the logged replies have placeholders")
    for line in coverage_report(replies, out / "held-back.csv"):
        say(f"  {line}")
    sizes = [blob.size / 1e6 for blob in manifest.clusters()]
    if sizes:
        say(f"  {len(sizes)} clusters of {sum(sizes) / len(sizes):.2f} MB on average")
    else:
        say("  no clusters to fetch: edges hold the whole store")
    if corpus.unanswered:
        say(f"  {len(corpus.unanswered):,} questions left out for having no answer,")
        _, source = corpus.unanswered[0]
        say(f"  the first at {source}")
