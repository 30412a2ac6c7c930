"""What the soak benchmark does to a running deployment. Each fault ends with it in order again."""

import json
import resource
import socket
import time
from contextlib import ExitStack, closing, suppress
from itertools import cycle

import psutil

import hostile
from harness import ADMIN_TOKEN, eventually, free_port
from rejoinder.release.blobs import Blob
from rejoinder.release.cluster import Cluster
from rejoinder.release.folder import ReleaseFolder
from rejoinder_cli.admin import Admin

OUTAGE_SECONDS = 4


class Faults:
    def __init__(self, redis, server, edge, releases):
        self.redis, self.server, self.edge = redis, server, edge
        self._releases = cycle(releases)
        self.live = releases[-1]

    def repeatable(self):
        return [
            self.publish,
            self.kill_the_server,
            self.costly_requests,
            self.kill_redis,
            self.huge_headers_and_silent_connections,
            self.full_disk,
            self.demoted_redis,
            self.release_that_does_not_fit,
            self.full_redis,
            self.flipped_bit,
        ]

    def publish(self):
        self.live = next(self._releases)
        self.server.publish(self.live)
        self.edge.follow(self.server)

    def kill_the_server(self):
        self._outage(self.server)

    def kill_redis(self):
        self._outage(self.redis)

    def demoted_redis(self):
        self.redis.client.replicaof("127.0.0.1", free_port())
        time.sleep(OUTAGE_SECONDS)
        self.redis.client.replicaof("NO", "ONE")
        self._remove_a_reply()

    def full_redis(self):
        self.redis.client.config_set("maxmemory", "1mb")
        self._remove_a_reply()
        time.sleep(OUTAGE_SECONDS)
        self.redis.client.config_set("maxmemory", 0)

    def costly_requests(self):
        for service, requests in (
            (self.edge, hostile.for_the_edge()),
            (self.server, hostile.for_the_server()),
        ):
            for kind, (path, body, status) in requests.items():
                headers = {"Content-Type": "application/json"}
                answer = service.http.post(path, content=body, headers=headers)
                assert answer.status_code == status, kind

    def huge_headers_and_silent_connections(self):
        for service in (self.edge, self.server):
            with ExitStack() as sockets:
                for _ in range(1100):
                    address = "127.0.0.1", service.port
                    connection = sockets.enter_context(socket.create_connection(address))
                with suppress(ConnectionError):
                    connection.sendall(b"GET /healthz HTTP/1.1\r\nCookie: " + b"x" * 50_000_000)
                service.client().get("/healthz").raise_for_status()

    def full_disk(self):
        process = psutil.Process(self.edge.process.pid)
        before = process.rlimit(resource.RLIMIT_FSIZE)
        process.rlimit(resource.RLIMIT_FSIZE, (0, before[1]))
        self._remove_a_reply()
        eventually(lambda: "disk" in self.edge.problem())
        time.sleep(OUTAGE_SECONDS)
        process.rlimit(resource.RLIMIT_FSIZE, before)
        eventually(lambda: not self.edge.problem())

    def release_that_does_not_fit(self):
        manifest = json.loads((self.live / "manifest.json").read_text())
        core = Blob(**manifest["conversations"]["core"])
        rows = Cluster.from_blob(ReleaseFolder(self.live).read(core))
        narrow = Cluster.of(rows.replies(), rows.vectors[:, :64]).to_blob()
        manifest["conversations"]["core"] = Blob.of(narrow).model_dump()
        self.server.admin.put(f"/blobs/{Blob.of(narrow).sha256}", content=narrow)
        self.server.admin.put("/release", json=manifest).raise_for_status()
        eventually(self.edge.problem)
        self.server.publish(self.live)
        eventually(lambda: not self.edge.problem())

    def flipped_bit(self):
        blob = ReleaseFolder(self.live).manifest().clusters()[0]
        key = f"rejoinder:blobs/{blob.sha256}"
        data = self.redis.client.hget(key, "data")
        self.redis.client.hset(key, "data", bytes([data[0] ^ 1]) + data[1:])
        self.edge.http.delete("/cache")
        time.sleep(OUTAGE_SECONDS)
        self.server.publish(self.live)
        assert blob.matches(self.server.admin.get(f"/blobs/{blob.sha256}").content)

    def lost_store(self):
        """Restores a backup from before a removal. Returns whether that reply came back."""
        backup, reply_id = self.server.folder / "backup", self._best_reply()
        reworded = {"text": "Reworded before the backup."}
        self.server.admin.patch(f"/replies/{reply_id}", json=reworded).raise_for_status()
        with closing(Admin(self.server.url, ADMIN_TOKEN)) as admin:
            admin.pull(backup)
        self._remove_a_reply(reply_id)
        self.redis.client.flushall()
        self.edge.http.delete("/cache")
        time.sleep(OUTAGE_SECONDS)
        self.server.publish(backup)
        self.edge.follow(self.server)
        eventually(lambda: not self._greet()["degraded"])
        return reply_id in [reply["id"] for reply in self._greet()["replies"]]

    def _outage(self, process):
        process.kill()
        time.sleep(OUTAGE_SECONDS)
        process.start()
        self.server.ready()

    def _greet(self):
        return self.edge.respond("Hello, I need some help.", top_k=10, min_confidence=0)

    def _best_reply(self):
        return self._greet()["replies"][0]["id"]

    def _remove_a_reply(self, reply_id=None):
        reply_id = reply_id or self._best_reply()
        self.server.admin.delete(f"/replies/{reply_id}").raise_for_status()
        eventually(lambda: reply_id not in [reply["id"] for reply in self._greet()["replies"]])
