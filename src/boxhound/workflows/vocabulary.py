"""Get hold of WordNet, and find what each class's name means in it."""

import io
import os
import threading
import zipfile
from pathlib import Path

from boxhound.errors import BoxhoundError
from boxhound.files import user_cache, write_file
from boxhound.gather.background import Background
from boxhound.gather.client import Client
from boxhound.gather.failures import FetchError
from boxhound.gather.settings import Settings
from boxhound.gather.transport import Reply
from boxhound.outcomes import Outcome
from boxhound.store import Store
from boxhound.store.classes import Class
from boxhound.words.queries import bare
from boxhound.words.wordnet import Sense, WordNet

NO_SENSE = "none"

_URL = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora"
_DEBIAN = Path("/usr/share/wordnet")  # it has no translations
_ARCHIVES = ("wordnet.zip", "omw-1.4.zip")
_MAX_BYTES = 100_000_000
_MAX_SECONDS = 600

_lock = threading.Lock()
_opened: dict[Path, WordNet] = {}


def open_wordnet(settings: Settings, english_only: bool = False) -> WordNet:
    """From the folder named, or else from the user's cache, where it is downloaded on first use."""
    with _lock:
        if named := os.environ.get("BOXHOUND_WORDNET"):
            return _open(Path(named).expanduser())
        if english_only and (_DEBIAN / "data.noun").is_file():
            return _open(_DEBIAN)
        folder = user_cache() / "wordnet-3.0"
        if folder not in _opened and not all((folder / name).exists() for name in _ARCHIVES):
            Background(_download(folder, settings)).result()
        return _open(folder)


def _open(folder: Path) -> WordNet:
    if folder not in _opened:
        _opened[folder] = WordNet(folder)
    return _opened[folder]


def senses_of(wordnet: WordNet, each: Class) -> list[Sense]:
    return wordnet.senses(bare(each.description)) or wordnet.senses(bare(each.name))


def meant(each: Class, senses: list[Sense]) -> list[Sense]:
    """The senses that the class may have. With more than one, the user has yet to pick."""
    return [] if each.sense == NO_SENSE else [sense for sense in senses if sense.id == each.sense] or senses


def pick_sense(store: Store, name: str, choice: str | int, settings: Settings) -> Sense | None:
    """`choice` is a place in the list of senses, from 1; a sense's id; or "none"."""
    found, choice, picked = store.classes.get(name), str(choice).strip().lower(), None
    if choice != NO_SENSE:
        senses = senses_of(open_wordnet(settings), found)
        picked = next((each for number, each in enumerate(senses, 1) if choice in (str(number), each.id)), None)
        if not picked:
            raise BoxhoundError(
                f'"{found.name}" has no sense "{choice}". List them with: boxhound classes sense "{found.name}"'
            )
    store.classes.set_sense(name, picked.id if picked else NO_SENSE)
    return picked


async def _download(folder: Path, settings: Settings) -> None:
    def archive(reply: Reply) -> bytes:
        if reply.status != 200 or not zipfile.is_zipfile(io.BytesIO(reply.body)):
            raise FetchError(Outcome.DEAD, f"the host answered {reply.status}, with no zip")
        return reply.body

    base = (os.environ.get("BOXHOUND_WORDNET_URL") or _URL).rstrip("/")
    async with Client(Settings(settings.contact, settings.allow_private_hosts, timeout=_MAX_SECONDS)) as client:
        for name in _ARCHIVES:
            try:
                if not (folder / name).exists():
                    write_file(
                        folder / name, await client.get(f"{base}/{name}", client.gate(base), archive, _MAX_BYTES)
                    )
            except FetchError as error:
                if name == _ARCHIVES[0]:  # the other has only translations, and is tried again next time
                    raise BoxhoundError(
                        f"WordNet could not be downloaded: {error}. Name a folder that holds it with --wordnet."
                    ) from error
