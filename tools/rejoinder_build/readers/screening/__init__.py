"""Checks that need all of a build's replies together, because no single reply shows the fault."""

from rejoinder_build.corpus import Corpus
from rejoinder_build.readers.screening.agent_names import remove_agent_names
from rejoinder_build.readers.screening.automatic import drop_automatic_lines
from rejoinder_build.readers.screening.outdated import mark_outdated


def screen(corpus: Corpus) -> None:
    """Changes the conversations in place, and counts what it leaves out in each file's summary."""
    summaries = {summary.name: summary for summary in corpus.files}
    logs = [conversation for conversation in corpus.conversations if conversation.has_roles]
    if logs:
        drop_automatic_lines(logs, summaries)
        remove_agent_names(logs, summaries)
        mark_outdated(logs, corpus.answers, summaries)
        corpus.conversations = [each for each in corpus.conversations if each.turns]
