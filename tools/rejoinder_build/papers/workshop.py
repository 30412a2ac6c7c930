"""A build's steps, done in the papers' ways wherever `Methods` asks for them."""

from functools import cached_property

from rejoinder.errors import InputError
from rejoinder.manifest import Conversations, Reranking
from rejoinder.reranker import Reranker
from rejoinder.tokens import Tokens
from rejoinder_build.conversation_training import ConversationTrainer
from rejoinder_build.lexicon import Lexicon
from rejoinder_build.papers.encoders import Goal
from rejoinder_build.papers.kmeans import kmeans
from rejoinder_build.papers.methods import Methods
from rejoinder_build.papers.partition import Partition
from rejoinder_build.papers.reranking import choose_weight, train_reranker
from rejoinder_build.papers.routed_side import build_routed_side
from rejoinder_build.papers.similarity import Similarity
from rejoinder_build.papers.spectral import spectral
from rejoinder_build.papers.taught_default import TaughtTrainer
from rejoinder_build.papers.teacher import Lessons, Teacher
from rejoinder_build.papers.training import EncoderTrainer
from rejoinder_build.papers.word_vectors import WordVectors
from rejoinder_build.reply_store import ReplyStore
from rejoinder_build.workshop import Materials, Workshop


class PaperWorkshop(Workshop):
    def __init__(self, methods: Methods, materials: Materials) -> None:
        super().__init__(materials)
        self.methods = methods
        self._own_encoder = bool(methods.encoder or methods.multitask)
        if not materials.dialogues():
            raise InputError(
                "the papers' methods learn from conversations, and the files have none"
            )
        if methods.reranker and not any(len(each.turns) > 1 for each in materials.held_out):
            raise InputError(
                "--reranker is weighed on held-out conversations: give some with --valid, "
                "or build from 400 or more"
            )
        if methods.word_vectors:  # read now, so that a bad file stops the build before it trains
            self.lexicon: Lexicon = WordVectors(methods.word_vectors, *materials[1:3])

    def train_encoder(self) -> bytes:
        lessons = self.lessons() if self.methods.teacher else None
        if self._own_encoder:
            goals: list[Goal] = ["retrieval", "similarity"]
            self.trainer.train(
                goals[: 2 if self.methods.multitask else 1], self.methods.epochs, lessons
            )
            return self.trainer.export()
        sources = self.base, self.lexicon, self.materials.dialogues()
        trainer = TaughtTrainer(*sources, lessons) if lessons else ConversationTrainer(*sources)
        return trainer.train(self.methods.epochs)

    def arrange(self, store: ReplyStore) -> Conversations:
        training, held_out = self.materials.training, self.materials.held_out
        if self._own_encoder:  # the typical curve is the default encoder's
            store.prior = store.scale(training, training[:: 1 + len(training) // 200])
        if self.methods.clusters:
            searched = self.methods.search_clusters
            side = build_routed_side(
                store, self.lexicon, self.partition(), searched, self.materials
            )
        else:
            side = super().arrange(store)
        if not self.methods.reranker:
            return side
        model, tokenizer = (
            train_reranker(self.lexicon, training, self.methods),
            self.lexicon.tokenizer,
        )
        weight = choose_weight(Reranker(model, Tokens(tokenizer)), store.encoder, held_out)
        reranking = Reranking(network=store.folder.put_network(model, tokenizer), weight=weight)
        return side.model_copy(update={"reranking": reranking})

    def lessons(self) -> Lessons:
        teacher = Teacher(self.base, self.materials.training).study()
        return Lessons(teacher.lessons(), self.methods.teacher_weight)

    @cached_property
    def trainer(self) -> EncoderTrainer:
        return self.new_trainer()

    def new_trainer(self) -> EncoderTrainer:
        return EncoderTrainer(self.lexicon, self.materials, self.methods)

    @cached_property
    def similarity(self) -> Similarity:
        """The point of a multitask model is that it serves as this too."""
        if self.methods.multitask:
            return self.trainer.similarity
        trainer = self.new_trainer()
        trainer.train(["similarity"], self.methods.epochs)
        return trainer.similarity

    def partition(self) -> Partition:
        sentences = self.similarity.best_sentences(self.methods.best_sentences)
        if len(sentences) <= self.methods.cluster_count:
            raise InputError(f"{len(sentences)} sentences are too few: lower --cluster-count")
        method = spectral if self.methods.clusters == "spectral" else kmeans
        return method(self.similarity, sentences, self.methods.cluster_count, self.materials.seed)
