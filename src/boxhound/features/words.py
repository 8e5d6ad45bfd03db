"""Turn a class's name, or each word of the language, into a vector that windows are scored against."""

import io
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from boxhound.errors import BoxhoundError
from boxhound.features import runtime
from boxhound.features.layout import TEXT_TOKENS
from boxhound.features.models import OWL_VIT, built
from boxhound.parallel import Progress, parallel_map, silent

_TEMPLATES = ("a photo of a {}", "{}", "a photo of the {}", "a photo of a small {}")
_START, _END = 49406, 49407
_WORDS_AT_ONCE = 96
_READING_SECONDS = 0.5

_known: dict[str, NDArray[np.float32]] = {}
_lexicon: list[NDArray[np.float32]] = []
_lexicon_lock = threading.Lock()


def embed_names(names: Sequence[str], progress: Progress = silent) -> NDArray[np.float32]:
    """A unit vector for each name or description: the mean over a few ways of saying it."""
    if new := [name for name in names if name not in _known]:
        things = [re.sub(r"(?i)^(an?|the)\s+(?=\w\w)", "", name.replace("_", " ")) for name in new]
        vectors = embed_texts([template.format(thing) for thing in things for template in _TEMPLATES], progress)
        sums = vectors.reshape(len(new), len(_TEMPLATES), -1).sum(axis=1)
        _known.update(zip(new, sums / np.linalg.norm(sums, axis=1, keepdims=True), strict=True))
    return np.stack([_known[name] for name in names])


def load_lexicon(progress: Progress = silent) -> NDArray[np.float32]:
    """A unit vector for each word that is one token, which is about 30,000. They are worked out once, and kept."""
    with _lexicon_lock:
        if not _lexicon:
            path = built(OWL_VIT, "lexicon.npy", _build_lexicon, progress)
            _lexicon.append(np.load(path).astype(np.float32))
    return _lexicon[0]


def lexicon_if_ready() -> NDArray[np.float32] | None:
    """`load_lexicon` for a caller that cannot wait long. The work goes on behind it."""

    def load() -> None:
        with suppress(BoxhoundError, OSError, RuntimeError):  # the last when the program ends first
            load_lexicon()

    if not _lexicon and not _lexicon_lock.locked():
        (loading := threading.Thread(target=load, daemon=False)).start()
        loading.join(_READING_SECONDS)
    return _lexicon[0] if _lexicon else None


def embed_texts(texts: Sequence[str], progress: Progress = silent) -> NDArray[np.float32]:
    # The network is large and seldom needed, so it is not kept in memory.
    tokenizer = Tokenizer.from_file(str(built(OWL_VIT, "tokenizer.json", _build_tokenizer, progress)))
    session = runtime.start(built(OWL_VIT, "words.onnx", _build_network, progress))

    def embed(text: str) -> NDArray[np.float32]:
        ids = [_START, *tokenizer.encode(text).ids[: TEXT_TOKENS - 2], _END]
        return session.run(None, {"tokens": np.pad(np.array(ids, np.int64), (0, TEXT_TOKENS - len(ids)))})[0][0]

    return np.stack(list(parallel_map(embed, texts)))


def _build_network(folder: Path) -> bytes:
    from boxhound.features.towers import build_words

    return build_words(folder)


def _build_lexicon(folder: Path) -> bytes:
    from boxhound.features.towers import build_word_list

    tokenizer = Tokenizer.from_str(_build_tokenizer(folder).decode())
    opening = [_START, *tokenizer.encode(_TEMPLATES[0].format("")).ids]
    words = sorted(number for token, number in tokenizer.get_vocab().items() if re.fullmatch("[a-z]{3,}</w>", token))
    session = runtime.start(build_word_list(folder, runtime.weight_bits(), len(opening), _WORDS_AT_ONCE))

    def embed(start: int) -> NDArray[np.float32]:
        some = words[start : start + _WORDS_AT_ONCE]
        pairs = np.c_[np.resize(some, _WORDS_AT_ONCE), np.full(_WORDS_AT_ONCE, _END)]
        return session.run(None, {"tokens": np.r_[opening, pairs.ravel()].astype(np.int64)})[0][: len(some)]

    vectors = np.concatenate(list(parallel_map(embed, range(0, len(words), _WORDS_AT_ONCE))))
    np.save(out := io.BytesIO(), vectors.astype(np.float16))
    return out.getvalue()


def _build_tokenizer(folder: Path) -> bytes:
    """CLIP's scheme: lower case; words, single digits and runs of punctuation; then byte pairs."""
    pairs = models.BPE.from_file(str(folder / "vocab.json"), str(folder / "merges.txt"), end_of_word_suffix="</w>")
    tokenizer = Tokenizer(pairs)
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
    pieces = Regex(r"'(?:[stmd]|re|ve|ll)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(pieces, "removed", invert=True),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    return tokenizer.to_str().encode()
