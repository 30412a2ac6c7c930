"""A build's steps, done in the papers' ways wherever `Methods` asks for them."""

from functools import cached_property

from rejoinder.errors import InputError
from rejoinder.papers.reranker import HybridReranker
from rejoinder.release.manifest import ConversationIndex, Reranking
from rejoinder.text.tokens import Tokens
from rejoinder_build.indexing.reply_store import ReplyStore
from rejoinder_build.papers.encoders import Goal
from rejoinder_build.papers.kmeans import kmeans
from rejoinder_build.papers.methods import Methods
from rejoinder_build.papers.partition import Partition
from rejoinder_build.papers.reranking import choose_weight, train_reranker
from rejoinder_build.papers.routed_index import build_routed_index
from rejoinder_build.papers.similarity import Similarity
from rejoinder_build.papers.spectral import spectral
from rejoinder_build.papers.taught_default import TaughtTrainer
from rejoinder_build.papers.teacher import SoftTargets, Teacher
from rejoinder_build.papers.training import EncoderTrainer
from rejoinder_build.papers.word_vectors import WordVectors
from rejoinder_build.strategy import BuildStrategy, Dataset
from rejoinder_build.training.conversation_encoder import ConversationTrainer
from rejoinder_build.training.lexicon import Lexicon


class PaperStrategy(BuildStrategy):
    predicts_sentences = False

    def __init__(self, methods: Methods, dataset: Dataset) -> None:
        super().__init__(dataset)
        self.methods = methods
        self._own_encoder = bool(methods.encoder or methods.multitask)
        if self._own_encoder:
            self.encoder_kind = "poly" if methods.encoder == "poly" else "paper"
        if not dataset.dialogues():
            raise InputError(
                "the papers' methods learn from conversations, and the files have none"
            )
        if methods.reranker and not any(len(each.turns) > 1 for each in dataset.held_out):
            raise InputError(
                "--reranker is weighed on held-out conversations: give some with --valid, "
                "or build from 400 or more"
            )
        if methods.word_vectors:  # read now, so that a bad file stops the build before it trains
            self.lexicon: Lexicon = WordVectors(
                methods.word_vectors, dataset.texts, dataset.languages
            )

    def train_encoder(self) -> bytes:
        soft_targets = self.soft_targets() if self.methods.teacher else None
        if self._own_encoder:
            goals: list[Goal] = ["retrieval"]
            if self.methods.multitask:
                goals.append("similarity")
            self.trainer.train(goals, self.methods.epochs, soft_targets)
            return self.trainer.export()
        dialogues = self.dataset.dialogues()
        trainer: ConversationTrainer
        if soft_targets:
            trainer = TaughtTrainer(self.base, self.lexicon, dialogues, soft_targets)
        else:
            trainer = ConversationTrainer(
                self.base, self.lexicon, dialogues, self.dataset.templates
            )
        return trainer.train(self.dataset.held_out, self.methods.epochs)

    def build_index(self, store: ReplyStore) -> ConversationIndex:
        if self.methods.clusters:
            partition = self.partition()
            searched = self.methods.search_clusters
            index = build_routed_index(store, self.lexicon, partition, searched, self.dataset)
        else:
            index = super().build_index(store)
        if not self.methods.reranker:
            return index
        model = train_reranker(self.lexicon, self.dataset.training, self.methods)
        reranker = HybridReranker(model, Tokens(self.lexicon.tokenizer))
        weight = choose_weight(reranker, store.encoder, self.dataset.held_out)
        network = store.folder.put_network("reranker", model, self.lexicon.tokenizer)
        return index.model_copy(update={"reranking": Reranking(network=network, weight=weight)})

    def soft_targets(self) -> SoftTargets:
        teacher = Teacher(self.base, self.dataset.training).study()
        return SoftTargets(teacher.soft_targets(), self.methods.teacher_weight)

    @cached_property
    def trainer(self) -> EncoderTrainer:
        return self.new_trainer()

    def new_trainer(self) -> EncoderTrainer:
        return EncoderTrainer(self.lexicon, self.dataset, self.methods)

    @cached_property
    def similarity(self) -> Similarity:
        """A multitask encoder is also the similarity model. Otherwise one is trained for it."""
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
        return method(self.similarity, sentences, self.methods.cluster_count, self.dataset.seed)
