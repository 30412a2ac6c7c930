"""What can be checked of the deployment without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import httpx
import pytest
import typer
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness import ADMIN_TOKEN, ROOT, Process, chat, eventually, free_port, rejoinder
from rejoinder_cli.main import app_for

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
TOKENS = ADMIN, READ, KEY = "REJOINDER_ADMIN_TOKEN", "REJOINDER_READ_TOKEN", "REJOINDER_API_KEY"
DOT_ENV = {ADMIN: ADMIN_TOKEN, READ: "read-secret", KEY: "api-secret"}


def variables(service):
    """A service's environment, as compose fills it in from .env."""
    given = SERVICES[service]["environment"].items()
    return {
        name: re.sub(r"\$\{(\w+).*\}", lambda found: DOT_ENV.get(found[1], ""), value)
        for name, value in given
        if value is not None
    }


def is_healthy(name, service):
    """Its health check, among the proxy variables that Docker may add."""
    kind, _, *arguments, url = SERVICES[name]["healthcheck"]["test"]
    container_port = SERVICES[name]["ports"][0].rpartition(":")[2]
    url = url.replace(f":{container_port}/", f":{service.port}/")
    assert kind == "CMD" and url.startswith(service.url)
    env = {"http_proxy": f"http://127.0.0.1:{free_port()}"}
    check = subprocess.run([sys.executable, *arguments, url], env=env, capture_output=True)
    return check.returncode == 0


def test_the_services_work_together_as_compose_sets_them_up(stack, example_release):
    redis = stack.redis()
    server = stack.server(redis.url, env={ADMIN: ""} | variables("server"))
    edge = stack.edge(server, env=variables("edge"), ready=False)
    assert is_healthy("server", server)
    assert is_healthy("edge", edge)  # on an empty store, or `up --wait` would never end

    rejoinder("publish", example_release, "--server", server.url, env=variables("builder"))
    assert edge.ready().texts("Where is my parcel?")
    assert edge.client().post("/respond").status_code == 401
    assert server.client().get("/release").status_code == 401
    for value in variables("edge").values():  # a device holds nothing that can write
        assert server.client(value).post("/release/rollback").status_code == 401

    redis.kill()
    assert not is_healthy("server", server)
    edge.kill()
    assert not is_healthy("edge", edge)


def test_the_gateway_passes_calls_on_and_outlasts_its_edge(stack, example_release, tmp_path):
    edge, port = stack.edge(stack.serving(example_release)), free_port()
    module = SERVICES["gateway"]["entrypoint"][1:3]
    addresses = "127.0.0.1", port, "localhost", edge.port
    gateway = Process([sys.executable, *module, *addresses], tmp_path / "gateway")
    stack.callback(gateway.kill)
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)
    messages = chat("Where is my parcel?")

    def replies():
        return client.post("/respond", json={"messages": messages}).json()["replies"]

    assert eventually(replies) == edge.respond(messages)["replies"]
    large = "/docs/assets/swagger-ui-bundle.js"
    assert client.get(large).content == edge.http.get(large).raise_for_status().content
    edge.kill()
    with pytest.raises(httpx.TransportError):
        replies()
    edge.restart()
    assert replies()
    assert gateway.log() == ""


@pytest.mark.parametrize("service", ["server", "edge"])
def test_every_variable_that_a_container_gets_is_one_that_its_command_reads(service):
    dockerfile = (ROOT / SERVICES[service]["build"]["dockerfile"]).read_text()
    given = {*SERVICES[service]["environment"], *re.findall(r"REJOINDER_\w+", dockerfile)}
    _, command = json.loads(dockerfile.rpartition("ENTRYPOINT")[2])
    options = typer.main.get_command(app_for(command)).commands[command].params
    assert given - {*TOKENS, "REJOINDER_BROWSER_KEY"} <= {
        f"REJOINDER_{option.name.upper()}" for option in options
    }


def test_nothing_is_published_beyond_loopback_and_redis_not_at_all():
    for name, service in SERVICES.items():
        for port in service.get("ports", []):
            assert name != "redis"
            assert re.sub(r"\$\{\w+:-(.*)\}", r"\1", port).startswith("127.0.0.1:")


def test_every_dependency_has_a_pin_that_satisfies_it():
    lines = (ROOT / "deploy/constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pending = ["rejoinder[edge,server,build]", *project["dependencies"]]
    while pending:
        needed = Requirement(pending.pop())
        if needed.name == "rejoinder":
            for extra in needed.extras:
                pending += project["optional-dependencies"][extra]
        else:
            pin = pins.get(canonicalize_name(needed.name))
            assert pin and pin in needed.specifier, f"{needed}: run deploy/pin.py"


def test_make_installs_the_tested_versions_and_so_does_the_guide():
    make = ["make", "--dry-run", "--always-make", "demo", "lint"]
    commands = subprocess.run(make, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    for text in (commands, (ROOT / "docs/guide.md").read_text()):
        installs = re.findall(r"pip install .*", text)
        assert installs
        assert all("--constraint deploy/constraints.txt" in line for line in installs)
        assert text.index("deploy/install_torch.py") < text.index("pip install")


@pytest.fixture
def up(tmp_path):
    """Runs a copy of up.sh, with a `docker` that only records what it is asked."""
    script = shutil.copytree(ROOT / "deploy", tmp_path / "deploy") / "up.sh"
    docker, calls = tmp_path / "docker", tmp_path / "calls"
    listing = 'if [ "$2" = ps ]; then echo first second third; fi'
    docker.write_text(f'#!/bin/sh\necho "$*" >> "{calls}"\n{listing}\n')
    docker.chmod(0o755)

    def run(*arguments):
        calls.write_text("")
        env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        done = subprocess.run([script, *arguments], env=env, capture_output=True, text=True)
        return done, calls.read_text()

    return run


def settings(file):
    return dict(line.split("=") for line in file.read_text().splitlines())


def test_up_writes_private_tokens_once(up, tmp_path):
    done, calls = up()
    assert done.returncode == 0, done.stderr
    assert "compose up --build --detach --wait" in calls
    assert "demo" not in calls
    tokens = settings(tmp_path / ".env")
    assert tuple(tokens) == TOKENS
    assert len(set(tokens.values())) == 3
    for token in tokens.values():
        assert re.fullmatch("[0-9a-f]{64}", token)
        assert token not in done.stdout + done.stderr + calls
    assert (tmp_path / ".env").stat().st_mode & 0o777 == 0o600

    _, calls = up("--demo")
    assert calls.index("compose up") < calls.index("run --rm demo")
    assert settings(tmp_path / ".env") == tokens


def test_up_completes_a_file_that_the_user_began(up, tmp_path):
    (tmp_path / ".env").write_text(f"{KEY}=mine\nREJOINDER_CACHE_MB=8")
    up()
    kept = settings(tmp_path / ".env")
    assert (kept.pop(KEY), kept.pop("REJOINDER_CACHE_MB")) == ("mine", "8")
    assert set(kept) == {ADMIN, READ}
    assert (tmp_path / ".env").stat().st_mode & 0o777 == 0o600


def test_up_starts_as_many_edges_as_are_asked_for(up):
    done, calls = up("--edges", "3", "--demo")
    assert "--scale edge=3" in calls and "run --rm demo" in calls
    assert done.stdout.count("One edge alone") == 3


def test_up_keeps_the_edges_that_there_are_unless_asked_for_another_number(up):
    _, calls = up()
    assert "--scale edge=3" in calls
    _, calls = up("--edges", "2")
    assert "--scale edge=2" in calls


@pytest.mark.parametrize(
    "options", ["--dmeo", "--edges", "--edges 0", "--edges x", "--cache-demo x"]
)
def test_up_refuses_a_bad_option(up, options):
    done, calls = up(*options.split())
    assert (done.returncode, calls) == (2, "")
    assert "usage" in done.stderr
