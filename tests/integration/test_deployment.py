"""What can be checked of the deployment without a Docker engine."""

import os
import re
import shutil
import subprocess
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness import ROOT

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
SERVICES = COMPOSE["services"]
TOKENS = ADMIN, READ, KEY = "REJOINDER_ADMIN_TOKEN", "REJOINDER_READ_TOKEN", "REJOINDER_API_KEY"


def test_each_service_gets_only_the_tokens_it_needs():
    given = {
        name: {token for token in TOKENS if token in yaml.dump(service)}
        for name, service in SERVICES.items()
    }
    assert given == {
        "redis": set(),
        "server": {ADMIN, READ},
        "edge": {READ, KEY},
        "builder": {ADMIN},
        "demo": {ADMIN},
    }
    assert not any("env_file" in service for service in SERVICES.values())


def test_ports_are_on_loopback_and_only_the_server_reaches_redis():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    defaults = [re.sub(r"\$\{\w+:-(.*)\}", r"\1", port) for port in ports]
    assert defaults == ["127.0.0.1:8100:8100", "127.0.0.1:8000:8000"]
    assert SERVICES["redis"]["networks"] == ["store"]
    members = {name for name, service in SERVICES.items() if "store" in service.get("networks", [])}
    assert members == {"redis", "server"}


def test_only_lasting_services_start_by_default_and_each_is_watched():
    default = {name: service for name, service in SERVICES.items() if "profiles" not in service}
    assert set(default) == {"redis", "server", "edge"}
    for service in default.values():
        assert service["restart"] == "unless-stopped"
        assert service["healthcheck"]["test"]
    assert "/healthz" in default["edge"]["healthcheck"]["test"][-1]  # an empty store is not a fault
    assert "--if-empty" in SERVICES["demo"]["command"][0]


def test_redis_runs_with_the_tested_settings_on_a_volume():
    redis = SERVICES["redis"]
    assert redis["volumes"] == [f"./deploy/redis.conf:{redis['command'][1]}:ro", "redis:/data"]


@pytest.mark.parametrize("image", ["server", "edge", "build"])
def test_images_are_pinned_not_root_and_get_signals(image):
    dockerfile = (ROOT / f"Dockerfile.{image}").read_text()
    assert f"--constraint deploy/constraints.txt '.[{image}]'" in dockerfile
    assert re.findall("^USER (.*)", dockerfile, re.MULTILINE) == ["10001:10001"]
    assert '\nENTRYPOINT ["rejoinder"' in dockerfile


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


@pytest.mark.parametrize("file", ["Makefile", "docs/guide.md"])
def test_users_are_given_the_tested_versions(file):
    installs = re.findall(r"pip install .*", (ROOT / file).read_text())
    assert installs
    assert all("--constraint deploy/constraints.txt" in line for line in installs)


@pytest.fixture
def up(tmp_path):
    """Runs a copy of up.sh, with a `docker` that only records what it is asked."""
    script = shutil.copytree(ROOT / "deploy", tmp_path / "deploy") / "up.sh"
    docker, calls = tmp_path / "docker", tmp_path / "calls"
    docker.write_text(f'#!/bin/sh\necho "$*" >> "{calls}"\n')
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


def test_up_refuses_an_unknown_option(up):
    done, calls = up("--dmeo")
    assert (done.returncode, calls) == (2, "")
    assert "usage" in done.stderr
