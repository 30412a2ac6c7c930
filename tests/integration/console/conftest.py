"""The console runs in a real browser against a real server, which each file's tests share."""

import shutil
from dataclasses import replace

import pytest

from browsing import strict_page
from consoles import listed
from harness import ADMIN_TOKEN
from rejoinder.release.blobs import Key
from rejoinder.release.corrections import Sample
from rejoinder.release.folder import ReleaseFolder

SAMPLED_CALLS = 100


@pytest.fixture(scope="session")
def release(example_release, tmp_path_factory):
    """The example shop with a smaller sample of calls, since every save replays the sample."""
    path = shutil.copytree(example_release, tmp_path_factory.mktemp("console") / "release")
    folder = ReleaseFolder(path)
    manifest = folder.manifest()
    sample = Sample.from_blob(folder.get(Key("private", manifest.sample)))
    smaller = replace(sample, calls=sample.calls[:SAMPLED_CALLS])
    blob = folder.put("private", smaller.to_blob())
    folder.seal(manifest.model_copy(update={"sample": blob.sha256}))
    return path


@pytest.fixture(scope="module")
def running(module_stack):
    return module_stack.server()


@pytest.fixture
def server(running, release):
    """Each test starts from the example shop, without edits."""
    running.publish(release)
    yield running
    edited = listed(running, edited=True) + listed(running, removed=True)
    undone = [{"id": reply["id"], "reset": True, "removed": False} for reply in edited]
    running.admin.patch("/replies", json={"change": undone}).raise_for_status()


@pytest.fixture
def page(browser, server):
    with strict_page(browser, server.url) as page:
        page.goto(f"{server.url}/#token={ADMIN_TOKEN}")
        yield page
