"""A server with a few replies, for the tests of the admin API."""

import os
import shutil
from contextlib import closing
from itertools import count

from harness import ADMIN_TOKEN
from rejoinder.release.catalogue import Entry, write_shards
from rejoinder.release.cluster import StoredReply
from rejoinder.release.folder import ReleaseFolder
from rejoinder.release.overlay import Overlay
from rejoinder_cli.admin import Admin

HOURS = Entry("hours", "We open at nine.", {"brand": "moss"}, "faq.csv", 2, ("When do you open?",))
RETURNS = Entry("returns", "Returns are free.", {"brand": ["moss", "fern"]}, "faq.csv", 3)
PARKING = Entry("parking", "Park behind the shop.", {"floor": 1}, "faq.csv", 4)
SHOP = HOURS, RETURNS, PARKING
SALE = "Everything is 50% off."


class Shop:
    """A server, whose source the tests change by swapping a release's catalogue."""

    def __init__(self, stack, release, folder):
        self.server = stack.server(folder / "store")
        self.http = self.server.admin
        self.store = folder / "store"
        # Builds link to this copy's files, since a link cannot cross file systems.
        self._release = shutil.copytree(release, folder / "release")
        self._folders = (folder / str(n) for n in count())

    def build(self, *entries):
        out = shutil.copytree(self._release, next(self._folders), copy_function=os.link)
        folder = ReleaseFolder(out)
        catalogue = [folder.put("private", shard).sha256 for shard in write_shards(entries)]
        manifest = folder.manifest().model_copy(update={"catalogue": catalogue})
        (out / "manifest.json").unlink()
        folder.seal(manifest)
        return out

    def publish(self, *entries):
        return self.server.publish(self.build(*entries))

    def pull(self):
        out = next(self._folders)
        with closing(Admin(self.server.url, ADMIN_TOKEN)) as admin:
            admin.pull(out)
        return out

    def lose_store(self):
        for path in [*self.store.glob("private/*"), *self.store.glob("*.*")]:
            path.unlink()

    def add(self, text, **fields):
        return self.http.post("/replies", json={"text": text, **fields}).raise_for_status().json()

    def change(self, id, **fields):
        return self.http.patch(f"/replies/{id}", json=fields).raise_for_status().json()

    def ids(self, **query):
        page = self.http.get("/replies", params=query).raise_for_status().json()
        return [reply["id"] for reply in page["replies"]]

    def overlay(self):
        layers = self.http.get("/release").json()["overlay"]
        return Overlay.from_shards(self.http.get(f"/blobs/{b['sha256']}").content for b in layers)

    def offered(self, *entries):
        """What an edge makes of these built rows and of the overlay's own: texts, by id."""
        overlay = self.overlay()
        rows = [*(StoredReply(*entry[:3]) for entry in entries), *overlay.answers.replies()]
        return {record.id: record.text for record in filter(None, map(overlay.apply, rows))}
