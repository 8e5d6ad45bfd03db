"""One GET, within limits of address, size and time."""

import asyncio
import urllib.request
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

import aiohttp
from yarl import URL

from boxhound.gather.addresses import is_public, public_socket, require_public
from boxhound.gather.failures import FetchError, PassingError, UnreachableError
from boxhound.gather.settings import Settings
from boxhound.outcomes import Outcome

REDIRECTS = (301, 302, 303, 307, 308)

_STALL_SECONDS = 15


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]  # by lower-case name; a repeated header has a line for each value
    body: bytes = b""


class Transport:
    """Sends no cookies, and reads no stored passwords."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._proxies = urllib.request.getproxies()
        checked = None if settings.allow_private_hosts else public_socket
        stall = min(_STALL_SECONDS, settings.timeout)
        self._direct, self._proxied = (
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, ttl_dns_cache=300, keepalive_timeout=4, socket_factory=factory),
                headers={"User-Agent": settings.user_agent},
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(total=settings.timeout, sock_connect=stall, sock_read=stall),
            )
            for factory in (checked, None)
        )

    async def close(self) -> None:
        await self._direct.close()
        await self._proxied.close()

    async def get(
        self, url: URL, max_bytes: int, wanted: Callable[[Reply], bool], pace: Callable[[int], Awaitable[None]]
    ) -> Reply:
        """The body is read only if it is `wanted`, going by the status and headers."""
        try:
            proxy = await self._proxy_for(url)
            session = self._proxied if proxy else self._direct
            async with session.get(url, allow_redirects=False, proxy=proxy) as response:
                headers = {name.lower(): "\n".join(response.headers.getall(name)) for name in response.headers}
                if not wanted(reply := Reply(response.status, headers)):
                    return reply
                chunks, size = [], 0
                _check_size(response.content_length or 0, max_bytes)
                async for chunk in response.content.iter_any():
                    _check_size(size := size + len(chunk), max_bytes)
                    chunks.append(chunk)
                    await pace(len(chunk))
                return reply._replace(body=b"".join(chunks))
        except aiohttp.ClientSSLError:
            raise FetchError(Outcome.FAILED, "the host's certificate or encryption is not valid") from None
        except aiohttp.ClientConnectorDNSError:
            raise UnreachableError("the host's name could not be looked up") from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            raise UnreachableError("the host could not be reached") from None
        except TimeoutError:
            raise FetchError(Outcome.FAILED, "the host took too long") from None
        except ValueError:
            raise FetchError(Outcome.REFUSED, "it is not a valid address") from None
        except (aiohttp.ClientError, OSError):
            raise PassingError("the connection broke") from None

    async def _proxy_for(self, url: URL) -> str | None:
        host = url.raw_host or ""
        if not (proxy := self._proxies.get(url.scheme)) or urllib.request.proxy_bypass(host):
            return None
        # A proxy dials for us, so the most that can be checked is what the name means here.
        with suppress(OSError):
            for *_, (address, *_) in await asyncio.get_running_loop().getaddrinfo(host, url.port):
                if self._settings.allow_private_hosts and not is_public(str(address)):
                    return None
                require_public(str(address))
        return proxy if "://" in proxy else f"http://{proxy}"


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise FetchError(Outcome.TOO_LARGE, f"it is over the limit of {max_bytes / 10**6:g} MB")
