"""A base model's folder, and what its own files say about how to use it."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import huggingface_hub as hub
from huggingface_hub.errors import EntryNotFoundError

from rejoinder.errors import InputError
from rejoinder_build.progress import console

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Pooling = Literal["cls", "mean", "max", "lasttoken"]

_NEEDED = ["config.json", "tokenizer.json", "model.safetensors"]
_MODULES = "modules.json"
_PROMPTS = "config_sentence_transformers.json"
_HUB_SECONDS = 8
# The keys are the names that old and new versions of sentence-transformers write.
_POOLINGS: dict[str, Pooling] = {
    "cls": "cls",
    "mean": "mean",
    "mean_sqrt_len": "mean",  # the same direction, and vectors are normalised
    "max": "max",
    "lasttoken": "lasttoken",
}
# The E5 models need a prompt that only their model cards give.
_E5 = re.compile(r"(?:^|[-_/])e5-(?!.*instruct)", re.I)


class EmbeddingSettings(NamedTuple):
    pooling: Pooling = "mean"
    prompt: str = ""
    pools_prompt: bool = True


def find_model(name: str) -> Path:
    """A folder, or a model of the hub's. The hub is asked only for what is not in its cache."""
    folder = Path(name) if Path(name).is_dir() else _fetch(name)
    if missing := [file for file in _NEEDED if not (folder / file).is_file()]:
        raise InputError(f"the base model {name} lacks {', '.join(missing)}")
    return folder


def _fetch(name: str) -> Path:
    folder = None
    try:
        cached = [hub.try_to_load_from_cache(name, file) for file in _NEEDED]
        if all(isinstance(path, str) for path in cached):
            folder = Path(str(cached[0])).parent
            # Other programs cache a model without the files that say how to pool it.
            if name in (ENGLISH, MULTILINGUAL) or hub.try_to_load_from_cache(name, _MODULES):
                return folder
        # Only this request takes a timeout, so it goes first. A download would hang when offline.
        hub.model_info(name, timeout=_HUB_SECONDS)
        wanted = [*_NEEDED, _PROMPTS, "*Pooling/config.json"]
        fetched = Path(hub.snapshot_download(name, allow_patterns=wanted))
        with suppress(EntryNotFoundError):  # the cache notes its absence too
            hub.hf_hub_download(name, _MODULES)
        return fetched
    except Exception as error:  # the hub's HTTP library, and so its errors, change with its version
        if folder is None:
            cause = str(error).strip() or type(error).__name__
            raise InputError(f"cannot get the base model {name}: {cause}") from error
        console.print(f"The hub cannot say how to pool {name}, so the cached files decide.")
        return folder


def read_settings(name: str, folder: Path) -> EmbeddingSettings:
    try:
        pooling = _pooling_settings(name, folder)
        return EmbeddingSettings(
            _pooling(name, pooling), _prompt(name, folder), pooling.get("include_prompt", True)
        )
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"cannot read the settings of the base model {name}: {error}") from error


def _pooling_settings(name: str, folder: Path) -> dict[str, Any]:
    settings: dict[str, Any] = _json(folder / "1_Pooling/config.json", {})
    for module in _json(folder / _MODULES, []):
        kind = module["type"].rpartition(".")[2]
        if kind == "Pooling":
            settings = json.loads((folder / module["path"] / "config.json").read_bytes())
        elif kind not in ("Transformer", "Normalize"):
            raise InputError(f"the base model {name} has a {kind} module, which is not supported")
    return settings


def _pooling(name: str, settings: dict[str, Any]) -> Pooling:
    flagged = [key for key, on in settings.items() if key.startswith("pooling_mode_") and on]
    named = settings.get("pooling_mode") or flagged or "mean"
    if isinstance(named, str):
        named = [named]
    modes = [re.sub("^pooling_mode_|_tokens?$", "", mode) for mode in named]
    if len(modes) > 1 or modes[0] not in _POOLINGS:
        raise InputError(
            f"the base model {name} pools by {' and '.join(modes)}; "
            f"supported is one of {', '.join(_POOLINGS)}"
        )
    return _POOLINGS[modes[0]]


def _prompt(name: str, folder: Path) -> str:
    """Messages are compared with other messages, so every text takes the prompt for queries."""
    settings = _json(folder / _PROMPTS, {})
    prompts = settings.get("prompts") or {}
    prompt: str = prompts.get(settings.get("default_prompt_name") or "query") or ""
    # In the hub's cache, a model's name is two folders above its files.
    is_e5 = _E5.search("/".join(Path(name).parts[-3:]))
    return "query: " if is_e5 and not prompt else prompt


def _json(path: Path, default: Any) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else default
