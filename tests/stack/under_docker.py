"""The compose stack under a real Docker engine. `make test-stack` runs this, and `make test` not.

Each test has a project name, ports, volumes and images of its own, and removes them.
"""

import io
import json
import os
import secrets
import shutil
import subprocess
import tarfile

import httpx
import pytest

from harness import ROOT, bearer, chat, environment, eventually, free_port

LAST_RELEASED = "d592224"  # version 0.3.0
QUESTION = "Can I bring my iguana into the shop?"
SHOWN = "opening-hours"


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.name = f"rejoinder-test-{secrets.token_hex(4)}"
        server, edge = (f"127.0.0.1:{free_port()}" for _ in range(2))
        self.settings = {
            "COMPOSE_PROJECT_NAME": self.name,
            "SERVER_ADDRESS": server,
            "EDGE_ADDRESS": edge,
        }
        self.server, self.edge = (
            httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=30)
            for address in (server, edge)
        )

    def check_out(self, commit):
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(self.folder, filter="data")

    def copy_working_tree(self):
        """As a clone made under `umask 077` has it. Only .env stays of what was there."""
        for old in self.folder.iterdir():
            if old.name != ".env":
                (shutil.rmtree if old.is_dir() else os.unlink)(old)
        listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
        for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
            if (ROOT / name).is_file():
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, self.folder / name)
        for path in self.folder.rglob("*"):
            path.chmod(path.stat().st_mode & 0o700)

    def run(self, *command):
        options = {"cwd": self.folder, "env": environment(self.settings), "timeout": 3600}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    def compose(self, *arguments):
        return self.run("docker", "compose", *arguments)

    def up(self, *options):
        printed = self.run("deploy/up.sh", *options)
        tokens = dict(line.split("=") for line in (self.folder / ".env").read_text().split())
        self.server.headers.update(bearer(tokens["REJOINDER_ADMIN_TOKEN"]))
        self.edge.headers.update(bearer(tokens["REJOINDER_API_KEY"]))
        return printed

    def suggestion(self, edge=""):
        answer = self.edge.post(f"{edge}/respond", json={"messages": chat(QUESTION)})
        return answer.is_success and [reply["text"] for reply in answer.json()["replies"][:1]]

    def teach(self, text):
        """Adds or rewords the reply to QUESTION, and waits until the edge offers it."""
        if found := self.server.get("/replies?q=iguanas").json()["replies"]:
            change = self.server.patch(f"/replies/{found[0]['id']}", json={"text": text})
        else:
            change = self.server.post("/replies", json={"text": text, "examples": [QUESTION]})
        change.raise_for_status()
        eventually(lambda: self.suggestion() == [text], 60)

    def report(self):
        assert self.edge.post("/feedback", json={"shown": [SHOWN]}).status_code == 202

    def await_count(self, count):
        eventually(lambda: self.server.get("/readyz").is_success, 60)
        eventually(lambda: self.server.get("/usage").json() == {SHOWN: [count, 0, 0]}, 60)


@pytest.fixture
def project(tmp_path):
    assert shutil.which("docker"), "this needs Docker with its compose plugin"
    yield (project := Project(tmp_path))
    if (tmp_path / ".env").exists():
        print(project.compose("logs", "--tail", "30"))  # pytest shows it after a failure
        project.compose("--profile", "tools", "--profile", "demo", "down", "-v", "--rmi", "local")


def test_a_private_clone_starts_a_fleet_that_outlives_each_container(project):
    project.copy_working_tree()
    printed = project.up("--demo", "--edges", "3")
    project.teach(text := "Iguanas are welcome.")

    others = [word.rstrip("/") for word in printed.split() if word.startswith("http://")][-3:]
    assert len({*others, str(project.edge.base_url)}) == 4
    for url in others:
        eventually(lambda url=url: project.suggestion(url) == [text], 60)
    slots = project.compose("exec", "-T", "edge", "find", "/cache", "-name", "saved.json")
    assert len(slots.split()) == 3
    names = [f"{project.name}-edge-{number}" for number in (1, 2, 3)]
    load = ["loadtest", "/opt/venv/examples/validation.jsonl", "--cold", "--warm", "--json"]
    load += [f"--edge=http://{name}:8000" for name in names]
    reports = json.loads(project.compose("run", "--rm", "-T", "builder", *load).splitlines()[-1])
    for report in (reports["cold"], reports["warm"]):
        assert (report["edges"], report["errors"]) == (3, 0)
        assert report["server_cpu_seconds"] is not None

    for count, service in enumerate(["redis", "server", "edge"], 1):
        project.report()
        project.compose("kill", service)
        assert service == "edge" or project.suggestion() == [text]
        project.compose("start", service)
        project.await_count(count)
        eventually(lambda said=text: project.suggestion() == [said], 60)
        project.teach(text := f"Iguanas are welcome, says the {service}.")

    limit = "exec", "-T", "redis", "redis-cli", "config", "get", "maxmemory"
    assert int(project.compose(*limit).split()[1]) > 0
    project.compose("down")
    project.settings["REDIS_MAXMEMORY"] = "2mb"
    project.up()
    eventually(lambda: project.suggestion() == [text], 60)
    project.await_count(3)
    assert project.server.post("/replies", json={"text": "No room."}).status_code == 507
    assert project.server.delete(f"/replies/{SHOWN}").json()["removed"]


def test_an_upgrade_keeps_the_store_the_edits_and_unsent_feedback(project):
    project.check_out(LAST_RELEASED)
    project.up("--demo")
    project.teach("Iguanas are welcome.")
    removed = project.server.get("/replies?q=gift").json()["replies"][0]["id"]
    project.server.delete(f"/replies/{removed}").raise_for_status()
    project.report()
    project.await_count(1)
    before = [project.server.get(path).json() for path in ("/release", "/backup")]

    project.copy_working_tree()
    project.compose("up", "--build", "--detach", "--wait", "redis", "server")
    after = [project.server.get(path).json() for path in ("/release", "/backup")]
    assert after[0]["overlay"] == before[0]["overlay"]
    assert after[1]["edits"].keys() == before[1]["edits"].keys() >= {removed}
    project.report()  # from the old edge, to the new server
    project.await_count(2)
    project.teach(text := "Iguanas are welcome on a lead.")

    project.compose("stop", "server")
    for _ in range(3):
        project.report()
    project.compose("kill", "edge")
    project.compose("up", "--build", "--detach", "--wait", "edge", "gateway")
    eventually(lambda: project.suggestion() == [text], 60)  # from its old cache, with no server
    project.up()
    project.await_count(5)
    assert project.server.get(f"/replies/{removed}").json()["removed"]
    project.teach("Iguanas must wait outside.")
