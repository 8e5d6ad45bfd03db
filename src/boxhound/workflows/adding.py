"""Add what a user names: files, folders, URLs and lists of URLs."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from boxhound.credits import Credit, is_web_address
from boxhound.errors import BoxhoundError
from boxhound.formats.url_list import SOURCE, is_list, read_url_list
from boxhound.gather.settings import Settings
from boxhound.outcomes import KEPT, Outcome
from boxhound.parallel import Progress, silent
from boxhound.store import Store
from boxhound.workflows.added import Added
from boxhound.workflows.cluster import Cluster

if TYPE_CHECKING:
    from boxhound.workflows.pool import Pool


def windows_for(encode: str | None) -> bool | None:
    """Whether the images being added get windows at once, or None to go by their number."""
    if encode is not None and encode.lower() not in ("all", "promising"):
        raise BoxhoundError(f'Choose "all" or "promising" for the images to encode, not "{encode}".')
    return None if encode is None else encode.lower() == "all"


def add_paths(
    store: Store,
    pool: "Callable[[], Pool] | None",
    given: Sequence[str | os.PathLike[str]],
    settings: Settings,
    progress: Progress = silent,
    windows: bool | None = None,
    cluster: Cluster | None = None,
) -> Added:
    """With no `pool`, links are downloaded and nothing is encoded. Each half is imported only if needed."""
    report, paths = Added(), []
    credits: dict[str, Credit] = {}
    for each in given:
        if isinstance(each, str) and is_web_address(each):
            found = [Credit.of(each, SOURCE)]
        elif not is_list(path := Path(each).expanduser()):
            paths.append(path)
            continue
        else:
            try:
                found = read_url_list(path)
            except BoxhoundError as error:
                if len(given) == 1:
                    raise
                report.unreadable[str(path)], found = str(error).removesuffix("."), []  # perhaps "add photos/*"
        credits |= {credit.url: credit for credit in found}
    if paths and not pool:
        raise BoxhoundError(f"{paths[0]} is not a list of URLs, so there is nothing to download. Add it by itself.")

    if pool:
        from boxhound.workflows.ingest import add_files, gather, index

        files = gather(pool(), paths) if paths or not given else []
    before = Counter(outcome for _, outcome, _ in store.links.results(credits))
    if credits:
        from boxhound.workflows.downloads import download_list

        download_list(store, list(credits.values()), settings, progress)
    if pool:
        add_files(pool(), files, progress, report, windows, cluster)
        downloads = add_files(pool(), store.links.unencoded() if credits else [], progress, None, windows, cluster)
        report.glanced += downloads.glanced
        if report.added or downloads.added:
            index(pool(), progress)

    results = store.links.results(credits)
    after = Counter(outcome for _, outcome, _ in results)
    report.links = {each.value: after[each] for each in Outcome if after[each]}
    report.added += after[Outcome.ADDED] - before[Outcome.ADDED]
    report.known += before[Outcome.ADDED]
    report.duplicates += after[Outcome.COPY]
    report.unreadable |= {url: reason for url, outcome, reason in results if outcome not in (*KEPT, Outcome.COPY)}
    return report
