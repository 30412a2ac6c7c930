"""Building a release in the tests' own process, and asking it."""

from rejoinder.retrieval.call import Request
from rejoinder.text.messages import Turn
from rejoinder_build import pipeline
from rejoinder_build.readers import read_corpus


def build(out, *files, **options):
    return pipeline.build(pipeline.BuildConfig(read_corpus(files), **options), out)


def best(edge, message):
    found = edge.respond(Request([Turn("user", message)])).suggestions
    return found[0].reply.text if found else None
