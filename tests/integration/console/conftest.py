"""The console runs in a real browser against a real server, which each file's tests share."""

import pytest

from browsing import strict_page
from consoles import listed
from harness import ADMIN_TOKEN


@pytest.fixture(scope="module")
def running(module_stack):
    return module_stack.server()


@pytest.fixture
def server(running, example_release):
    """Each test starts from the example shop, without edits."""
    running.publish(example_release)
    yield running
    edited = listed(running, edited=True) + listed(running, removed=True)
    undone = [{"id": reply["id"], "reset": True, "removed": False} for reply in edited]
    running.admin.patch("/replies", json={"change": undone}).raise_for_status()


@pytest.fixture
def page(browser, server):
    with strict_page(browser, server.url) as page:
        page.goto(f"{server.url}/#token={ADMIN_TOKEN}")
        yield page
