"""The pretrained sentence encoder that gives a build its tokens, its embeddings and its teacher."""

import json
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from huggingface_hub import snapshot_download
from huggingface_hub.errors import HfHubHTTPError
from tokenizers import Tokenizer
from torch import Tensor

from rejoinder.errors import InputError
from rejoinder.text.normalising import normalise, words
from rejoinder_build.progress import console, track
from rejoinder_build.training.lexicon import Lexicon, ridge
from rejoinder_build.training.loop import DEVICE, HAS_BF16
from rejoinder_build.vocabulary import frequent_words

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

MAX_VOCABULARY = 24_000  # of a trimmed tokenizer; it sets most of the edge's memory use
_BATCH_TOKENS = 2048
_FILES = ["config.json", "tokenizer.json", "model.safetensors"]


def choose_base_model(texts: Sequence[str], language: str) -> str:
    """The English model, unless the corpus, or a tenth of it, is in another language."""
    sample = texts[:: 1 + len(texts) // 5000]
    foreign = sum(map(_is_mostly_not_latin, sample))
    if language in ("en", "und") and foreign <= len(sample) / 10:
        return ENGLISH
    console.print(f"The English base model covers this corpus badly, so it takes {MULTILINGUAL}.")
    return MULTILINGUAL


def _is_mostly_not_latin(text: str) -> bool:
    letters = [character for character in text if character.isalpha()]
    return sum(letter > "\u024f" for letter in letters) > len(letters) / 2


class BaseModel(Lexicon):
    def __init__(self, name: str, texts: Sequence[str], language: str) -> None:
        # A folder's path is the owner's business, and every device reads the manifest.
        self.name, self._folder = Path(name).name, _download(name)
        tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.markers: list[int] = tokenizer.encode("").ids  # they open and close a text
        definition = json.loads(tokenizer.to_str())
        definition.update(added_tokens=[], post_processor=None, decoder=None)
        self._original_ids = torch.arange(tokenizer.get_vocab_size())
        if definition["model"]["type"] == "Unigram" and len(self._original_ids) > MAX_VOCABULARY:
            self._trim(definition["model"], _tokens_worth_keeping(tokenizer, texts, language))
        self._alone: dict[int, Tensor] = {}
        served = json.dumps(definition, ensure_ascii=False).encode()
        super().__init__(served, len(self._original_ids), language)

    def own_ids(self, text: str) -> list[int]:
        """As the model itself numbers them, before any trimming."""
        ids: list[int] = self._original_ids[self.tokenize(text)].tolist()
        return ids

    def token_features(self, used: Tensor) -> Tensor:
        """Each token's embedding, beside what the whole model makes of that token alone."""
        return torch.cat([super().token_features(used), self.alone(used)], dim=1)

    def alone(self, used: Tensor) -> Tensor:
        """What the model makes of each token. A linear map guesses it for rare, unused ones."""
        asked = torch.cat([used, torch.tensor(self.everyday_tokens())]).unique()
        if new := [token for token in asked.tolist() if token not in self._alone]:
            self._alone.update(zip(new, self.embed([[token] for token in new]), strict=True))
        outputs = torch.stack([self._alone[token] for token in asked.tolist()])
        outputs = (outputs - outputs.mean(0)) / outputs.std(0).mean()
        inputs = super().token_features(used)
        guesses = inputs @ ridge(inputs[asked], outputs, penalty=100)
        return guesses.index_copy(0, asked, outputs)

    def embeddings(self) -> Tensor:
        table: Tensor = self._model.get_input_embeddings().weight.detach().cpu()[self._original_ids]
        return table - table.mean(0)

    @torch.no_grad()
    def embed(self, texts: Sequence[Sequence[int]]) -> Tensor:
        """Unit sentence embeddings of tokenized texts."""
        batches = []
        by_length = sorted(range(len(texts)), key=lambda row: len(texts[row]))
        for length, rows in groupby(by_length, key=lambda row: len(texts[row])):
            batches += torch.tensor(list(rows)).split(_BATCH_TOKENS // (length + 2))
        embeddings = torch.empty(len(texts), self._model.config.hidden_size)
        for batch in track(batches, "Consulting the base model"):
            ids = self._original_ids[torch.tensor([texts[row] for row in batch.tolist()])]
            ids = F.pad(F.pad(ids, (1, 0), value=self.markers[0]), (0, 1), value=self.markers[1])
            states = self._model(input_ids=ids.to(DEVICE)).last_hidden_state
            embeddings[batch] = F.normalize(states.float().mean(1), dim=-1).cpu()
        return embeddings

    def load(self) -> Any:
        import transformers  # takes seconds, so it waits until the input has been checked

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        return transformers.AutoModel.from_pretrained(self._folder).eval().to(DEVICE)

    @cached_property
    def _model(self) -> Any:
        model = self.load()
        if HAS_BF16:  # twice as fast; the embeddings, which are served, stay exact
            model.encoder.bfloat16()
            model.embeddings.register_forward_hook(lambda _, __, output: output.bfloat16())
            model.pooler = None
        return model

    def _trim(self, model: dict[str, Any], wanted: list[int]) -> None:
        kept = sorted(list(dict.fromkeys([0, model["unk_id"], *wanted]))[:MAX_VOCABULARY])
        console.print(
            f"Trimmed its vocabulary from {len(model['vocab']):,} to {len(kept):,} tokens."
        )
        model.update(vocab=[model["vocab"][i] for i in kept], unk_id=kept.index(model["unk_id"]))
        self._original_ids = torch.tensor(kept)


def _tokens_worth_keeping(tokenizer: Tokenizer, texts: Sequence[str], language: str) -> list[int]:
    """Letters, so that any word can be spelt; then the corpus's tokens; then the language's."""

    def ids(of: Sequence[str]) -> Tensor:
        encoded = tokenizer.encode_batch(list(map(normalise, of)), add_special_tokens=False)
        return torch.tensor([i for encoding in encoded for i in encoding.ids], dtype=torch.long)

    sample = texts[:: 1 + len(texts) // 200_000]
    letters = sorted({*"".join(words(normalise(" ".join(sample)))), *map(chr, range(33, 127)), "▁"})
    counts = ids(sample).bincount()
    used = counts.argsort(descending=True, stable=True)[: int(counts.count_nonzero())]
    common = ids(frequent_words(language, 30_000) + frequent_words("en", 3000))
    spelling = [i for i in map(tokenizer.token_to_id, letters) if i is not None]
    return [*spelling, *used.tolist(), *common.tolist()]


def _download(name: str) -> Path:
    try:
        folder = Path(
            name if Path(name).is_dir() else snapshot_download(name, allow_patterns=_FILES)
        )
    except (HfHubHTTPError, OSError, ValueError) as error:
        raise InputError(f"cannot get the base model {name}: {error}") from error
    if missing := [file for file in _FILES if not (folder / file).is_file()]:
        raise InputError(f"the base model {name} lacks {', '.join(missing)}")
    return folder
