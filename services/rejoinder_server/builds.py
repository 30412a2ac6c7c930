"""A build, answering on the server as an edge would, so that changes can be made and tried."""

import random
import threading
from collections.abc import Callable
from functools import partial

from cachetools import LRUCache, cached

from rejoinder.correcting.scopes import Scopes
from rejoinder.correcting.traffic import Traffic
from rejoinder.lazy import cached_property
from rejoinder.loading import Models, load_index
from rejoinder.release.blobs import Blob, Key
from rejoinder.release.cluster import Cluster
from rejoinder.release.corrections import Sample
from rejoinder.release.manifest import Manifest
from rejoinder.retrieval.call import Outcome, Request
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.pipeline import answer
from rejoinder.text.messages import Call
from rejoinder_server.catalogue import Catalogue

_KEPT_CLUSTERS = 32
_REPLAYED_QUESTIONS = 500  # of the approved answers, for the preview of a change
_KNOWN_QUESTIONS = 5000  # of the approved answers, which a change is told apart from


class Build:
    """Its parts load on first use, so a server that only passes blobs on holds no models."""

    def __init__(self, manifest: Manifest, catalogue: Catalogue, get: Callable[[Key], bytes]):
        self.manifest = manifest.model_copy(update={"overlay": []})
        self.catalogue = catalogue
        self._get = get
        self.models = Models(self.manifest, self.read)
        self._cluster = cached(LRUCache(_KEPT_CLUSTERS), lock=threading.Lock())(self._load_cluster)

    def read(self, blob: Blob) -> bytes:
        return self._get(Key("blobs", blob.sha256))

    def respond(self, index: Index, request: Request) -> Outcome:
        """`index` is this build under any edits."""
        return answer(index, request, self._cluster)

    @cached_property
    def index(self) -> Index:
        return load_index(self.manifest, self.read, models=self.models)

    @cached_property
    def calls(self) -> list[Call]:
        """Redacted calls from its logs, and some of its approved answers' questions."""
        return [*self._sample.calls, *self._questions[:_REPLAYED_QUESTIONS]]

    @cached_property
    def traffic(self) -> Traffic:
        return Traffic(self.index, [*self._sample.calls, *self._questions[:_KNOWN_QUESTIONS]])

    @cached_property
    def scopes(self) -> Scopes:
        ask = partial(self.respond, self.index.as_built)
        return Scopes(self.traffic, ask, self._sample)

    @cached_property
    def _sample(self) -> Sample:
        stored = self.manifest.sample
        return Sample.from_blob(self._get(Key("private", stored))) if stored else Sample()

    @cached_property
    def _questions(self) -> list[Call]:
        ids = dict.fromkeys(reply.id for reply in self.index.answers.replies())
        questions = []
        for _, entry in self.catalogue.beside(ids):
            if entry:
                questions += [Call.asking(example) for example in entry.examples]
        random.Random(0).shuffle(questions)  # so that its start is a sample
        return questions

    def _load_cluster(self, number: int) -> Cluster:
        return Cluster.from_blob(self.read(self.manifest.clusters()[number]))
