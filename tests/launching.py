"""Two ways to start a program. Both give a process of its own, with files as its three streams."""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

REJOINDER = [sys.executable, "-m", "rejoinder_cli"]

_FORKING = multiprocessing.get_context("forkserver")
# Importing these takes longer than most commands do.
_IMPORTED = [
    "pytest",  # Each child imports the parent's main module again.
    "rejoinder_cli.main",
    "rejoinder_cli.building",
    "rejoinder_cli.calling",
    "rejoinder_cli.demo",
    "rejoinder_cli.embedding",
    "rejoinder_cli.importing",
    "rejoinder_cli.managing",
    "rejoinder_cli.measuring",
    "rejoinder_edge.app",
    "rejoinder_server.app",
    "rejoinder_build.pipeline",
]


def afresh(command, folder, env, streams):
    with _opened(streams) as (stdin, out, errors):
        return subprocess.Popen(
            command, cwd=folder, env=env, stdin=stdin, stdout=out, stderr=errors
        )


def by_forking(command, folder, env, streams):
    """From a process that has done the imports, unless the interpreter needs other settings."""
    settings = [name for name in env if name.startswith("PYTHON")]
    if command[:3] != REJOINDER or any(env[name] != os.environ.get(name) for name in settings):
        return afresh(command, folder, env, streams)
    _FORKING.set_forkserver_preload(_IMPORTED)
    return _Forked(_FORKING.Process(target=_run, args=(command[3:], folder, env, streams)))


class _Forked:
    """As much of `Popen` as the tests use."""

    def __init__(self, process):
        process.start()
        self._process = process
        self.pid = process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        assert self.poll() is not None, f"still running after {timeout} s"
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(arguments, folder, env, streams):
    from rejoinder_cli.main import main

    gc.freeze()  # or a collection would copy every page that this process shares
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    with _opened(streams) as files:
        for number, file in enumerate(files):
            os.dup2(file.fileno(), number)
    sys.argv[1:] = arguments
    with os.fdopen(0, closefd=False) as sys.stdin:
        main()


@contextmanager
def _opened(streams):
    stdin, out, errors = map(Path, streams)
    with stdin.open() as first, out.open("a") as second, errors.open("a") as third:
        yield first, second, third
