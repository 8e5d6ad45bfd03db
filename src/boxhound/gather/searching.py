"""Ask a source for a page of results."""

import json
import unicodedata

from boxhound.gather.addresses import web_url
from boxhound.gather.client import Client
from boxhound.gather.failures import FetchError, PassingError
from boxhound.gather.plan import Plan
from boxhound.gather.sources.base import Cursor, Page, Source, text
from boxhound.gather.transport import Reply
from boxhound.outcomes import Outcome

_MAX_BYTES = 100_000_000  # iNaturalist's pages run to tens of megabytes
_TRIES = 4


def plain_words(words: str) -> str:
    """Search engines read signs and capitals as operators: "-", "OR", "insource:". A name must stay a name."""
    kept = (each if unicodedata.category(each)[0] in "LMN" or each == "'" else " " for each in words.lower())
    return " ".join("".join(kept).split())


async def search(client: Client, source: Source, words: str, plan: Plan, cursor: Cursor) -> Page:
    """Raises `FetchError` if the source cannot go on."""
    gate = client.gate(f"{source.name} {web_url(source.url).host_port_subcomponent}", source.calls)

    def read(reply: Reply) -> Page:
        gate.pause(source.pause(reply.headers))
        if cursor and reply.status == source.end_status:
            return source.read({}, plan, cursor)
        try:
            content = json.loads(reply.body)
        except (ValueError, RecursionError):
            content = None
        if reply.status != 200:
            said = text(content, "detail") or text(content, "error")
            raise FetchError(Outcome.FAILED, f"it answered {reply.status}{f': {said}' if said else ''}")
        if not isinstance(content, dict):
            raise PassingError("its answer was not the JSON expected")
        return source.read(content, plan, cursor)

    url = web_url(source.url).update_query(source.request(plain_words(words), plan, cursor))
    try:
        page = await client.get(url, gate, read, _MAX_BYTES, tries=_TRIES)
    except FetchError as error:  # a service may quote the request
        error.args = ((str(error).replace(source.key, "[key]") if source.key else str(error))[:300],)
        raise error from None
    return Page([credit for credit in page.credits if credit.url], None if page.cursor == cursor else page.cursor)
