"""The pretrained sentence encoder that gives a build its tokens, its embeddings and its teacher."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path
from string import ascii_letters, digits, punctuation
from typing import Any

import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from tokenizers import Regex, Tokenizer, normalizers
from torch import Tensor

from rejoinder.errors import InputError
from rejoinder.text.normalising import normalise, words
from rejoinder.text.tokens import CHINESE_OR_JAPANESE
from rejoinder_build.progress import console, track
from rejoinder_build.sampling import evenly_spaced
from rejoinder_build.training.lexicon import Lexicon, ridge
from rejoinder_build.training.loop import DEVICE, HAS_BF16, low_precision
from rejoinder_build.training.model_files import ENGLISH, MULTILINGUAL, find_model, read_settings
from rejoinder_build.vocabulary import UNKNOWN_LANGUAGE, Codes, frequent_words

__all__ = ["ENGLISH", "MULTILINGUAL", "BaseModel", "choose_base_model"]

MAX_VOCABULARY = 24_000  # of a trimmed tokenizer. It sets most of the edge's memory use
# Trimming keeps the tokens of a sample of the corpus, and then those of common words.
_TRIMMING_SAMPLE = 200_000
_COMMON_WORDS = 30_000
_COMMON_ENGLISH_WORDS = 3000

_SCRIPT_SAMPLE = 5000
_MOST_NON_LATIN_SHARE = 0.1  # of the texts, for the English model
_LAST_LATIN_LETTER = "\u024f"

_BATCH_TOKENS = 2048
_RIDGE_PENALTY = 100
_LIKE_BERT = ("bert", "roberta", "xlm-roberta")  # these have `embeddings`, and then an `encoder`


def choose_base_model(texts: Sequence[str], languages: Codes) -> str:
    """The English model, unless the corpus has another language, or much of another script."""
    sample = evenly_spaced(texts, _SCRIPT_SAMPLE)
    is_latin = sum(map(_is_mostly_not_latin, sample)) <= _MOST_NON_LATIN_SHARE * len(sample)
    if is_latin and languages in (("en",), (UNKNOWN_LANGUAGE,)):
        return ENGLISH
    console.print(f"The English base model covers this corpus badly, so it takes {MULTILINGUAL}.")
    return MULTILINGUAL


def _is_mostly_not_latin(text: str) -> bool:
    letters = [character for character in text if character.isalpha()]
    return sum(letter > _LAST_LATIN_LETTER for letter in letters) > len(letters) / 2


class BaseModel(Lexicon):
    def __init__(self, name: str, texts: Sequence[str], languages: Codes) -> None:
        self.name = Path(name).name  # every device reads the manifest, so it gets no folder's path
        self._folder = find_model(name)
        self._settings = read_settings(name, self._folder)
        tokenizer = self._read_tokenizer()
        self.markers: list[int] = tokenizer.encode("").ids  # they open and close a text
        opening = tokenizer.encode("a").special_tokens_mask.index(0)
        prompt = tokenizer.encode(self._settings.prompt.rstrip(), add_special_tokens=False).ids
        self._before = torch.tensor(self.markers[:opening] + prompt, dtype=torch.long)
        self._after = torch.tensor(self.markers[opening:], dtype=torch.long)

        _undo_normalising(tokenizer)
        definition = json.loads(tokenizer.to_str())
        _start_words_with_a_space(definition["pre_tokenizer"])
        definition.update(added_tokens=[], post_processor=None, decoder=None)
        self._original_ids = torch.arange(tokenizer.get_vocab_size())
        if definition["model"]["type"] == "Unigram" and len(self._original_ids) > MAX_VOCABULARY:
            self._trim(definition["model"], _tokens_worth_keeping(tokenizer, texts, languages))
        self._alone: dict[int, Tensor] = {}
        served = json.dumps(definition, ensure_ascii=False).encode()
        super().__init__(served, len(self._original_ids), languages)

    def own_ids(self, text: str) -> list[int]:
        """A text's tokens as the model itself numbers them, before any trimming."""
        ids: list[int] = self._original_ids[self.tokenize(text)].tolist()
        return ids

    def token_features(self, used: Tensor) -> Tensor:
        """Each token's embedding, beside what the whole model makes of that token alone."""
        return torch.cat([super().token_features(used), self.alone(used)], dim=1)

    def alone(self, used: Tensor) -> Tensor:
        """The embedding of each token as a text by itself. A linear map guesses unused ones."""
        asked = torch.cat([used, torch.tensor(self.everyday_tokens())]).unique()
        if new := [token for token in asked.tolist() if token not in self._alone]:
            self._alone.update(zip(new, self.embed([[token] for token in new]), strict=True))
        outputs = torch.stack([self._alone[token] for token in asked.tolist()])
        outputs = (outputs - outputs.mean(0)) / outputs.std(0).mean()
        inputs = super().token_features(used)
        guesses = inputs @ ridge(inputs[asked], outputs, penalty=_RIDGE_PENALTY)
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
            before = self._before.expand(len(ids), -1)
            after = self._after.expand(len(ids), -1)
            states = self._states(torch.cat([before, ids, after], dim=1).to(DEVICE))
            embeddings[batch] = F.normalize(self._pool(states.float()), dim=-1).cpu()
        return embeddings

    def load(self) -> Any:
        import transformers  # takes seconds, so it waits until the input has been checked

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            model = transformers.AutoModel.from_pretrained(self._folder, dtype=torch.float32)
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise InputError(f"cannot load the base model {self.name}: {error}") from error
        if model.config.is_encoder_decoder:
            raise InputError(f"the base model {self.name} is an encoder-decoder, not an encoder")
        return model.eval().to(DEVICE)

    def _read_tokenizer(self) -> Tokenizer:
        try:
            tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        except Exception as error:  # the library raises nothing narrower
            raise InputError(f"cannot read the tokenizer of {self.name}: {error}") from error
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    def _states(self, ids: Tensor) -> Tensor:
        with nullcontext() if self._model.config.model_type in _LIKE_BERT else low_precision():
            states: Tensor = self._model(input_ids=ids).last_hidden_state
        return states

    def _pool(self, states: Tensor) -> Tensor:
        pooling, prompt, pools_prompt = self._settings
        if pooling in ("cls", "lasttoken"):
            return states[:, 0 if pooling == "cls" else -1]
        if prompt and not pools_prompt:
            states = states[:, len(self._before) :]
        return states.mean(1) if pooling == "mean" else states.amax(1)

    @cached_property
    def _model(self) -> Any:
        model = self.load()
        # This is twice as fast, and faster than autocast. The served embeddings stay exact.
        if HAS_BF16 and model.config.model_type in _LIKE_BERT:
            model.encoder.bfloat16()
            model.embeddings.register_forward_hook(lambda _, __, output: output.bfloat16())
            model.pooler = None
        return model

    def _trim(self, model: dict[str, Any], wanted: list[int]) -> None:
        distinct = list(dict.fromkeys([0, model["unk_id"], *wanted]))
        kept = sorted(distinct[:MAX_VOCABULARY])
        console.print(
            f"Trimmed its vocabulary from {len(model['vocab']):,} to {len(kept):,} tokens."
        )
        model.update(vocab=[model["vocab"][i] for i in kept], unk_id=kept.index(model["unk_id"]))
        self._original_ids = torch.tensor(kept)


def _tokens_worth_keeping(
    tokenizer: Tokenizer, texts: Sequence[str], languages: Codes
) -> list[int]:
    """In order of need: single letters, so that any word can be spelt, and then common tokens."""

    def ids(of: Sequence[str]) -> Tensor:
        encoded = tokenizer.encode_batch(list(map(normalise, of)), add_special_tokens=False)
        flat = chain.from_iterable(encoding.ids for encoding in encoded)
        return torch.tensor(list(flat), dtype=torch.long)

    sample = evenly_spaced(texts, _TRIMMING_SAMPLE)
    corpus_letters = "".join(words(normalise(" ".join(sample))))
    word_start = "▁"  # SentencePiece's mark for a space
    letters = sorted(set(corpus_letters + ascii_letters + digits + punctuation + word_start))
    counts = ids(sample).bincount()
    used = counts.argsort(descending=True, stable=True)[: int(counts.count_nonzero())]
    common_words = frequent_words(languages, _COMMON_WORDS)
    common = ids(common_words + frequent_words(("en",), _COMMON_ENGLISH_WORDS))
    spelling = [i for i in map(tokenizer.token_to_id, letters) if i is not None]
    return [*spelling, *used.tolist(), *common.tolist()]


def _undo_normalising(tokenizer: Tokenizer) -> None:
    """Restores the final sigma that case folding loses, and drops spaces in Chinese or Japanese."""
    unspaced = f"[{CHINESE_OR_JAPANESE}]"
    steps = [
        normalizers.Replace(Regex("\u03c3\\b"), "\u03c2"),
        normalizers.Replace(Regex(f"(?<={unspaced}) | (?={unspaced})"), ""),
    ]
    if tokenizer.normalizer is not None:
        steps.append(tokenizer.normalizer)
    tokenizer.normalizer = normalizers.Sequence(steps)


def _start_words_with_a_space(pre_tokenizer: dict[str, Any] | None) -> None:
    """Words are tokenised one by one, and RoBERTa's tokens for a word have its leading space."""
    if not pre_tokenizer:
        return
    for step in pre_tokenizer.get("pretokenizers", [pre_tokenizer]):
        # Without its regex, an earlier step does the splitting, and every piece would get a space.
        if step["type"] == "ByteLevel" and step.get("use_regex", True):
            step["add_prefix_space"] = True
