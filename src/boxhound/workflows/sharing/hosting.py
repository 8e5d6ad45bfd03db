"""A shared project while it is served: the desk, and a thread that keeps merging its answers."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from time import perf_counter

from boxhound.errors import BoxhoundError
from boxhound.gather.settings import Settings
from boxhound.parallel import single_threaded_blas
from boxhound.store import Store
from boxhound.workflows.live import LiveLoop
from boxhound.workflows.sharing.briefing import Briefing
from boxhound.workflows.sharing.consensus import only_one
from boxhound.workflows.sharing.desk import Desk

_LEAST_REST = 0.4  # seconds between merges
_REST_FOR_WORK = 4
_SWITCH_SECONDS = 0.0001


class Hosting:
    """`address` is where workers reach the server."""

    def __init__(self, live: LiveLoop, store: Store, settings: Settings, address: str, new_owner_key: bool) -> None:
        self.store, self.address = store, address
        self.reader = Store(store.folder)  # for what every request looks up, which must not wait for others' writes
        self.owner_key = store.people.owner_key(new_owner_key)
        store.people.set_address(address)
        self.desk = Desk(store, live.pool)
        self.briefing = Briefing(store, self.desk.consensus, settings)
        self._live = live

    def keep_merging(self, stopping: threading.Event) -> None:
        rest = _LEAST_REST
        while not stopping.wait(rest):
            start = perf_counter()
            self._live.attempt("merging", self._merge)
            rest = max(_LEAST_REST, _REST_FOR_WORK * (perf_counter() - start))

    def _merge(self) -> None:
        if self.desk.review():
            self._live.wake()


@contextmanager
def hosting(live: LiveLoop, settings: Settings, address: str, new_owner_key: bool = False) -> Iterator[Hosting]:
    store = Store(live.store.folder)  # a connection of its own, so that no worker waits for the trainer's reads
    with closing(store.database), only_one(store) as alone, single_threaded_blas():
        if not alone:
            raise BoxhoundError("This project is being shared already. Stop that server first.")
        host, stopping = Hosting(live, store, settings, address, new_owner_key), threading.Event()
        # A request gives up the interpreter at every query, and by default waits 5 ms for a busy thread to return it.
        sys.setswitchinterval(_SWITCH_SECONDS)
        live.make_way()
        (merger := threading.Thread(target=host.keep_merging, args=[stopping], daemon=True)).start()
        try:
            host.briefing.wait()
            gc.freeze()  # a full collection would stop every request to walk all the loaded libraries
            yield host
        finally:
            stopping.set()
            merger.join()
            host.reader.database.close()
        host.desk.consensus.weigh()
        host.desk.consensus.publish()  # nobody is left to ask
