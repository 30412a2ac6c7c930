"""Each release is built once a run, by the real command."""

import gc
import os
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

import harness
from corpora import EXAMPLES, recombined, write_jsonl, write_small_faq
from harness import Stack, chromium, rejoinder
from launching import by_forking

harness.launch = by_forking

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_collection_modifyitems(items):
    """While one worker builds the example shop, the others take the files that do without it."""
    waiting = {item.path for item in items if "example_release" in item.fixturenames}
    first = min(waiting, default=None)
    items.sort(key=lambda item: (item.path != first, item.path in waiting))
    gc.freeze()  # or every collection would walk all that the imports made


@pytest.fixture(scope="session")
def releases(tmp_path_factory):
    """Set REJOINDER_TEST_RELEASES to a folder to keep the built releases between runs."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    folder = Path(os.environ.get("REJOINDER_TEST_RELEASES") or shared / "releases")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def built(out, arguments):
    """One worker makes the files and builds, and the others wait for it."""
    with FileLock(out.with_suffix(".lock")):
        if not out.exists():
            rejoinder("build", *arguments(), "--out", out)
    return out


@pytest.fixture(scope="session")
def example_release(releases):
    files = EXAMPLES / "conversations.jsonl", EXAMPLES / "faq.csv"
    options = "--silence", EXAMPLES / "silence.txt", "--metadata-column", "topic"
    return built(releases / "example", lambda: [*files, *options])


@pytest.fixture(scope="session")
def big_release(releases, example_release):
    """Enough replies to have clusters, under the example shop's encoders."""

    def arguments():
        corpus = write_jsonl(releases / "big.jsonl", recombined(1500, seed=0))
        return corpus, "--keep-all", "--model", example_release

    return built(releases / "big", arguments)


@pytest.fixture(scope="session")
def small_faq_release(releases):
    """Twenty answers under a tiny random base model, for tests that do not judge suggestions."""

    def arguments():
        from tiny_models import make  # Importing torch would slow down runs that build nothing.

        table = write_small_faq(releases / "faq-20.csv")
        make(releases / "tiny-base", texts=[table.read_text().lower()])
        return table, "--base-model", releases / "tiny-base"

    return built(releases / "tiny-faq", arguments)


@pytest.fixture(scope="session")
def trained_faq_release(releases):
    """The same answers under the real base model. Only slow tests use it."""
    return built(releases / "small-faq", lambda: [write_small_faq(releases / "trained-20.csv")])


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def stack(tmp_path):
    with Stack(tmp_path) as stack:
        yield stack


@pytest.fixture(scope="module")
def module_stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack")) as stack:
        yield stack
