"""What the tests of the stored formats share. See fixtures/README.md."""

import tarfile
from types import SimpleNamespace

from harness import ROOT, eventually, free_port


def unpacked(name, folder):
    with tarfile.open(ROOT / f"tests/fixtures/{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def assert_replies(server, expected):
    for listing, removed in (("replies", False), ("removed", True)):
        page = server.admin.get("/replies", params={"limit": 1000, "removed": removed}).json()
        found = [{key: reply[key] for key in expected[listing][0]} for reply in page["replies"]]
        assert sorted(found, key=str) == sorted(expected[listing], key=str)


def assert_first_replies(edge, expected):
    for call, texts in zip(expected["calls"], expected["texts"], strict=True):
        assert texts and edge.texts(**call)[:1] == texts


def offline_edge(stack, stored):
    nowhere = SimpleNamespace(url=f"http://127.0.0.1:{free_port()}")
    return stack.edge(nowhere, "--cache-dir", stored / "edge-cache")


def assert_latest_addition_can_be_undone(server, expected):
    changes = [change["id"] for change in server.admin.get("/changes").json()]
    assert changes == expected["changes"]
    server.admin.post(f"/changes/{changes[0]}/undo").raise_for_status()
    assert server.admin.get("/replies").json()["total"] == len(expected["replies"]) - 1


def assert_unsent_report_is_counted(stack, stored, expected):
    def sent():
        return server.admin.get(f"/replies/{expected['reported']}").json()["usage"]["sent"]

    server = stack.server(stored / "store")
    assert sent() == 1
    stack.edge(server, "--cache-dir", stored / "edge-cache")
    eventually(lambda: sent() == 2)
