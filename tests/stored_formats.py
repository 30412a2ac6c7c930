"""What the tests of the stored formats share. See fixtures/README.md."""

import tarfile
from types import SimpleNamespace

from harness import ROOT, free_port


def unpacked(name, folder):
    with tarfile.open(ROOT / f"tests/fixtures/{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def assert_replies(server, expected):
    for listing, removed in (("replies", False), ("removed", True)):
        page = server.admin.get("/replies", params={"limit": 1000, "removed": removed}).json()
        found = [{key: reply[key] for key in expected[listing][0]} for reply in page["replies"]]
        assert sorted(found, key=str) == sorted(expected[listing], key=str)


def offline_edge(stack, stored):
    nowhere = SimpleNamespace(url=f"http://127.0.0.1:{free_port()}")
    return stack.edge(nowhere, "--cache-dir", stored / "edge-cache")
