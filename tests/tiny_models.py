"""Base models with random weights, for the tests that do not depend on what a model knows."""

import json

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

TEXT = "where is my parcel"
SIZES = {"vocab_size": 400, "hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2}
KINDS = {
    "bert": (models.BPE, pre_tokenizers.BertPreTokenizer, {"intermediate_size": 24}),
    "distilbert": (models.BPE, pre_tokenizers.BertPreTokenizer, {"hidden_dim": 24}),
    "roberta": (models.BPE, lambda: pre_tokenizers.ByteLevel(False), {"intermediate_size": 24}),
    "xlm-roberta": (models.BPE, pre_tokenizers.Metaspace, {"intermediate_size": 24}),
}


def make(folder, kind="bert", dtype=torch.float32, texts=(), **files):
    """Saves a model. Returns its tokenizer, and a function from a text to its hidden states."""
    torch.manual_seed(0)
    model_type, splitter, sizes = KINDS[kind]
    tokenizer = Tokenizer(model_type())
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = splitter()
    trainer = trainers.BpeTrainer(
        vocab_size=SIZES["vocab_size"], special_tokens=["<s>", "<pad>", "</s>"], show_progress=False
    )
    tokenizer.train_from_iterator([f" {TEXT}", "query: λόγος 我的订单", *texts], trainer)
    markers = [("<s>", 0), ("</s>", 2)]
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=markers)
    config = transformers.AutoConfig.for_model(kind, initializer_range=0.3, **SIZES, **sizes)
    model = transformers.AutoModel.from_config(config).to(dtype).eval()
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "1_Pooling").mkdir()
    for name, content in files.items():
        path = "1_Pooling/config" if name == "pooling" else name
        (folder / f"{path}.json").write_text(json.dumps(content))
    model.float()
    return tokenizer, lambda text: model(torch.tensor([tokenizer.encode(text).ids]))[0][0]
