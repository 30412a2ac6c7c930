"""Real servers, edges and Redis nodes on free loopback ports. The benchmarks use these too."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import redis

from launching import REJOINDER, afresh
from rejoinder.release.overlay import Overlay
from rejoinder_cli.admin import Admin

ROOT = Path(__file__).parent.parent
ADMIN_TOKEN = "admin-secret"
# The benchmarks measure fresh processes. conftest.py replaces this with the quicker `by_forking`.
launch = afresh

_DISABLED_FEATURES = [
    # Every window would load the address bar's pop-ups, which cost more CPU than most of our pages.
    "WebUIOmniboxPopup",
    "WebUIOmniboxAimPopup",
    "SpareRendererForSitePerProcess",
    # This list replaces Playwright's. These of its entries stop the browser's own requests,
    "AimEnabled",
    "HttpsUpgrades",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PreconnectToSearch",
    # and these change how a page is driven or what it can store.
    "AvoidCorsURLLoaderRestartOnRedirect",
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose",
    "PaintHolding",
    "ThirdPartyStoragePartitioning",
]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=20):
    """Poll until `condition` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := condition():
                return result
        except (httpx.TransportError, redis.ConnectionError) as error:
            result = error
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.02)


def environment(extra=None):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("REJOINDER_")}
    return inherited | {"COLUMNS": "200"} | (extra or {})


def rejoinder(*arguments, env=None, check=True, stdin=""):
    """Runs the command to its end."""
    command = REJOINDER + [str(argument) for argument in arguments]
    env = environment({"REJOINDER_ADMIN_TOKEN": ADMIN_TOKEN} | (env or {}))
    with TemporaryDirectory() as scratch:
        typed, out, errors = (Path(scratch, name) for name in ("in", "out", "errors"))
        typed.write_text(stdin)
        status = launch(command, Path.cwd(), env, [typed, out, errors]).wait()
        done = subprocess.CompletedProcess(command, status, out.read_text(), errors.read_text())
    assert not check or done.returncode == 0, done.stderr
    return done


def chat(*texts):
    """Messages that alternate, starting with the user."""
    roles = cycle(["user", "assistant"])
    return [{"role": next(roles), "content": text} for text in texts]


def _chromium_on_path():
    for name in ("chromium", "chromium-browser", "google-chrome"):
        if program := shutil.which(name):
            return program
    return None


def chromium_options():
    """Launch options for a browser that makes no requests of its own."""
    program = os.environ.get("CHROMIUM") or _chromium_on_path()
    assert program, "Chromium is missing: install it, or set CHROMIUM to its path"
    quiet = ("background-networking", "component-update", "sync", "quic", "gpu")
    switches = [f"--disable-{feature}" for feature in quiet]
    switches.append(f"--disable-features={','.join(_DISABLED_FEATURES)}")
    return {"executable_path": program, "args": switches}


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright  # the benchmarks do without it

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(**chromium_options())


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


class Process:
    def __init__(self, command, folder, env=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.command = [str(part) for part in command]
        self.folder = folder
        self.env = environment(env)
        self.start()

    def start(self):
        log = self.folder / "log"
        log.touch()
        self.process = launch(self.command, self.folder, self.env, [os.devnull, log, log])

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        self.start()
        return self.ready()

    def megabytes(self, field="VmRSS"):
        """The RAM that the process uses now, or with the field VmHWM, at its peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6

    def log(self):
        return (self.folder / "log").read_text()

    def wait_until(self, condition):
        def alive_and_true():
            assert self.process.poll() is None, self.log()
            return condition()

        eventually(alive_and_true, 60)
        return self


class RedisNode(Process):
    """A redis-server with the settings that docker-compose gives it."""

    def __init__(self, folder, *options):
        program = shutil.which("redis-server")
        assert program, "redis-server is missing; `make test` installs it"
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis(host="127.0.0.1", port=self.port, retry=None)
        place = ["--bind", "127.0.0.1", "--port", self.port, "--dir", folder]
        super().__init__([program, ROOT / "deploy/redis.conf", *place, *options], folder)

    def ready(self):
        return self.wait_until(self.client.ping)


class Service(Process):
    def __init__(self, arguments, folder, env, token):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = self.client(token)
        super().__init__([*REJOINDER, *arguments, "--port", self.port], folder, env)

    def client(self, token=None):
        options = {"timeout": 30, "trust_env": False, "verify": False}
        return httpx.Client(base_url=self.url, headers=bearer(token), **options)

    def alive(self):
        return self.wait_until(lambda: self.http.get("/healthz").is_success)

    def ready(self):
        return self.wait_until(lambda: self.http.get("/readyz").is_success)

    def metric(self, name):
        lines = self.http.get("/metrics").text.splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith(f"{name} "))


class Server(Service):
    def __init__(self, folder, store, options, env):
        env = {"REJOINDER_ADMIN_TOKEN": ADMIN_TOKEN} | env
        super().__init__(["server", "--store", store, *options], folder, env, ADMIN_TOKEN)
        self.admin = self.http

    def publish(self, release):
        with closing(Admin(self.url, ADMIN_TOKEN)) as admin:
            return admin.publish(release)[0]

    def release(self):
        return self.http.get("/readyz").json()["release"]


class Edge(Service):
    def __init__(self, folder, server_url, options, env):
        self.cache = folder / "cache"
        env = {"REJOINDER_POLL_SECONDS": "0.1", "REJOINDER_CACHE_DIR": str(self.cache)} | env
        arguments = ["edge", "--server", server_url, *options]
        super().__init__(arguments, folder, env, env.get("REJOINDER_API_KEY"))

    def respond(self, messages, **options):
        messages = chat(messages) if isinstance(messages, str) else messages
        response = self.http.post("/respond", json={"messages": messages, **options})
        assert response.status_code == 200, response.text
        return response.json()

    def texts(self, messages, **options):
        return [reply["text"] for reply in self.respond(messages, **options)["replies"]]

    def problem(self):
        return self.http.get("/readyz").json().get("problem") or ""

    def follow(self, server):
        """Wait until this edge serves what the server has."""
        wanted = server.release()
        eventually(lambda: self.http.get("/readyz").json().get("release") == wanted)


class Stack(ExitStack):
    """Starts processes, and ends them all when it closes."""

    def __init__(self, folder):
        super().__init__()
        self._folders = (folder / f"process-{number}" for number in count())

    def redis(self, *options):
        return self._own(RedisNode(next(self._folders), *options)).ready()

    def redis_cluster(self):
        nodes = []
        for slots in ((0, 5460), (5461, 10922), (10923, 16383)):
            bus = free_port()
            node = self.redis("--cluster-enabled", "yes", "--cluster-port", bus)
            node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            for other in nodes:
                other.client.execute_command("CLUSTER", "MEET", "127.0.0.1", node.port, bus)
            nodes.append(node)
        for node in nodes:
            node.wait_until(lambda n=node: n.client.cluster("INFO")["cluster_state"] == "ok")
        return nodes

    def server(self, store="store", *options, env=None):
        return self._own(Server(next(self._folders), store, options, env or {})).alive()

    def serving(self, release, *arguments, env=None):
        """A server to which `release` has been published."""
        server = self.server(*arguments, env=env)
        server.publish(release)
        return server

    def edge(self, server, *options, env=None, ready=True):
        edge = self._own(Edge(next(self._folders), server.url, options, env or {}))
        return edge.ready() if ready else edge.alive()

    def _own(self, process):
        self.callback(process.kill)
        return process


def on_devices(server):
    """All the text that the live edits bring to devices, in lower case."""
    layers = server.admin.get("/release").json()["overlay"]
    overlay = Overlay.from_shards(
        server.admin.get(f"/blobs/{each['sha256']}").content for each in layers
    )
    corrections = [replace(each, scope=None) for each in overlay.corrections]
    return repr([corrections, [*overlay.answers.replies()], overlay.wordings]).lower()
