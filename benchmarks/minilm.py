"""What a user would otherwise build on: all-MiniLM-L6-v2 as int8 ONNX, on one thread."""

from functools import lru_cache
from itertools import groupby

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"


class MiniLM:
    def __init__(self):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        model = hf_hub_download(REPOSITORY, "onnx/model_quantized.onnx")
        self._session = onnxruntime.InferenceSession(model, options)
        self._tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(128, direction="left")
        self.turn = lru_cache(maxsize=1024)(self.embed)

    def embed(self, text):
        return self._run([self._tokenizer.encode(text).ids])[0]

    def embed_all(self, texts):
        ids = [self._tokenizer.encode(text).ids for text in texts]
        vectors = np.empty((len(texts), 384), np.float32)
        by_length = sorted(range(len(ids)), key=lambda row: len(ids[row]))
        for _, rows in groupby(by_length, key=lambda row: len(ids[row])):
            rows = list(rows)
            for batch in np.array_split(rows, 1 + len(rows) // 16):
                vectors[batch] = self._run([ids[row] for row in batch])
        return vectors

    def context(self, texts, setting):
        """`setting` is how many last turns to join, or "faded" for a memoised sum of turns."""
        if setting == "faded":
            return faded([self.turn(text) for text in texts])
        return self.embed(" ".join(texts[-setting:]))

    def _run(self, ids):
        ids = np.array(ids)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        vectors = self._session.run(None, inputs)[0].mean(1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def faded(vectors):
    total = sum(0.7**age * vector for age, vector in enumerate(reversed(vectors)))
    return total / np.linalg.norm(total)
