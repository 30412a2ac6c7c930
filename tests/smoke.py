"""A call through every part that is installed. `make versions` runs this, without pytest."""

import json
import tarfile
import tempfile
from importlib.util import find_spec
from pathlib import Path

from harness import ROOT, Stack, eventually, rejoinder
from rejoinder import Client, Edge

ORIGIN = "https://app.example"


def check(stack, release, messages):
    server = stack.server(stack.redis().url)
    rejoinder("publish", release, "--server", server.url)
    service = stack.edge(server, "--cors-origin", ORIGIN)
    with Client(service.url) as client, Edge(release=release) as edge:
        [best] = client.respond(messages, top_k=1, min_confidence=0).replies
        assert edge.respond(messages, top_k=1, min_confidence=0).replies == [best]
        client.feedback([best.id], best.id)
    eventually(lambda: server.admin.get(f"/replies/{best.id}").json()["usage"]["sent"])
    server.admin.post("/replies", json={"text": "Added live."}).raise_for_status()
    service.follow(server)
    preflight = {
        "Origin": ORIGIN,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Private-Network": "true",
    }
    service.http.options("/respond", headers=preflight).raise_for_status()
    assert service.http.post("/respond", json={"messages": [0]}).status_code == 422
    for each in (server, service):
        for path in ("/docs", "/openapi.json", "/metrics"):
            each.http.get(path).raise_for_status()
        assert "Traceback" not in each.log()
    print(f"{release.name}: {best.text}")


if __name__ == "__main__":
    for command in ([], ["edge"], ["build"]):
        rejoinder(*command, "--help")
    with tempfile.TemporaryDirectory() as name, Stack(scratch := Path(name)) as stack:
        with tarfile.open(ROOT / "tests/fixtures/format-1.tar.xz") as archive:
            archive.extractall(scratch, filter="data")
        calls = json.loads((scratch / "expected.json").read_text())["calls"]
        check(stack, scratch / "release", calls[0])
        if find_spec("torch"):
            examples = ROOT / "examples/conversations.jsonl", ROOT / "examples/faq.csv"
            rejoinder("build", *examples, "--out", scratch / "built")
            check(stack, scratch / "built", "Where is my parcel?")
