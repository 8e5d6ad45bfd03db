import asyncio
import gzip
import time
from email.utils import formatdate
from ipaddress import IPv4Address
from itertools import pairwise, repeat

import pytest
from fake_web import FakeWeb, Reply, blotches, encoded
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from boxhound import BoxhoundError, Project
from boxhound.gather import addresses
from boxhound.gather.addresses import is_public
from boxhound.gather.client import retry_after
from boxhound.gather.gate import Gate, Limit
from boxhound.gather.optouts import opt_out
from boxhound.gather.settings import Settings

JPEG = encoded(blotches("any"))


@pytest.fixture
def empty(tmp_path):
    with Project.create(tmp_path / "p", "fox") as project:
        yield project


def fetch(project, urls, **settings):
    """Each URL's outcome and its reason."""
    project.add(urls, download_only=True, **settings)
    return [(outcome, detail) for _, outcome, detail in project.store.links.results(urls)]


def drip():
    for _ in range(100):
        time.sleep(0.1)
        yield b"."


def stall():
    yield JPEG[:100]
    time.sleep(5)


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 127.8.8.8 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.192 224.0.0.1 "  # noqa: SIM905
    "255.255.255.255 :: ::1 fe80::1 fe80::1%1 fc00::1 fec0::1 ff02::1 ::10.0.0.1 2001::1 127.1 localhost".split(),
)
def test_these_addresses_are_not_public(address):
    assert not is_public(address) and is_public("93.184.215.14") and is_public("2620:0:861:ed1a::1")


@given(st.ip_addresses(v=4) | st.ip_addresses(network="10.0.0.0/8"))
def test_wrapping_an_address_in_ipv6_changes_nothing(ip: IPv4Address):
    six_to_four = f"2002:{ip.packed[:2].hex()}:{ip.packed[2:].hex()}::1"
    assert {is_public(each) for each in (f"::ffff:{ip}", f"64:ff9b::{ip}", six_to_four)} == {is_public(str(ip))}


def test_loopback_is_refused_before_any_request_unless_allowed(web, empty, monkeypatch):
    monkeypatch.delenv("BOXHOUND_ALLOW_PRIVATE_HOSTS")
    urls = [f"{web.url}/images/a.jpg", f"{web.url.replace('127.0.0.1', 'localhost')}/images/b.jpg"]
    assert all(outcome == "refused" and "--allow-private-hosts" in why for outcome, why in fetch(empty, urls))
    assert not web.requests
    assert fetch(empty, urls, allow_private_hosts=True) == [("downloaded", "")] * 2


def test_a_redirect_to_a_private_address_is_refused(web, empty, monkeypatch):
    """One loopback port stands in for a public host."""
    monkeypatch.delenv("BOXHOUND_ALLOW_PRIVATE_HOSTS")
    inner, checked = FakeWeb(), addresses.public_socket

    def outer_is_public(resolved):
        with monkeypatch.context() as patch:
            if web.url.endswith(f":{resolved[4][1]}"):
                patch.setattr(addresses, "is_public", lambda address: True)
            return checked(resolved)

    monkeypatch.setattr("boxhound.gather.transport.public_socket", outer_is_public)
    web.fixed["/a"] = Reply(status=302, headers={"Location": f"{inner.url}/images/a.jpg"})
    outcomes = fetch(empty, [f"{web.url}/a", f"{web.url}/images/b.jpg"])
    inner.close()
    assert [outcome for outcome, _ in outcomes] == ["refused", "downloaded"] and not inner.requests


def test_each_way_of_going_wrong_has_its_outcome(web, empty, monkeypatch):
    monkeypatch.setenv("BOXHOUND_TIMEOUT", "2")
    cases = {
        "gone": (Reply(status=404), "dead", "404"),
        "page": (
            Reply(b"<html>Sign in</html>", headers={"Content-Type": "image/jpeg"}),
            "not an image",
            "known format",
        ),
        "vector": (Reply(b'<svg xmlns="http://www.w3.org/2000/svg"/>'), "not an image", "known format"),
        "cut": (Reply(JPEG[:1500]), "not an image", "decoded"),
        "short": (Reply(lambda: [JPEG[:100]], headers={"Content-Length": 9999}), "failed", "broke"),
        "loop": (Reply(status=301, headers={"Location": "/loop.jpg"}), "dead", "redirects more than 5"),
        "local": (Reply(status=302, headers={"Location": "file:///a.jpg"}), "refused", "http"),
        "declared": (Reply(lambda: [JPEG], headers={"Content-Length": 10**9}), "too large", "50 MB"),
        "endless": (Reply(lambda: repeat(bytes(10**6))), "too large", "50 MB"),
        "packed": (Reply(gzip.compress(bytes(10**8), 1), headers={"Content-Encoding": "gzip"}), "too large", "50 MB"),
        "pixels": (Reply(encoded(Image.new("1", (9000, 9000)), "PNG")), "too large", "64 megapixels"),
        "stall": (Reply(stall), "failed", "too long"),
        "drip": (Reply(drip), "failed", "too long"),
        "down": (Reply(status=500), "failed", "500"),
        "noai": (Reply(JPEG, headers={"X-Robots-Tag": "noai"}), "opted out", "noai"),
        "moved": (Reply(status=307, headers={"Location": "images/a.jpg"}), "downloaded", ""),
        "png": (Reply(encoded(blotches("b"), "PNG"), headers={"Content-Type": "text/html"}), "downloaded", ""),
    }
    web.fixed = {f"/{name}.jpg": reply for name, (reply, *_) in cases.items()}
    results = fetch(empty, [f"{web.url}/{name}.jpg" for name in cases])
    for (name, (_, wanted, reason)), (outcome, detail) in zip(cases.items(), results, strict=True):
        assert outcome == wanted and reason in detail, (name, outcome, detail)
    assert {path.name for path in empty.store.downloads.glob("*/*")} == {"moved.jpg", "png.png"}
    assert sum(empty.status()["links"].values()) == len(cases)


def test_only_what_may_yet_work_is_asked_for_again(web, empty):
    web.script["/images/b.jpg"] += [Reply(status=403)]
    urls = [f"{web.url}/{path}" for path in ("images/a.jpg", "images/b.jpg", "gone")]
    assert [outcome for outcome, _ in fetch(empty, urls)] == ["downloaded", "failed", "dead"]
    web.requests.clear()
    assert [outcome for outcome, _ in fetch(empty, urls)] == ["downloaded", "downloaded", "dead"]
    assert [each.path for each in web.requests] == ["/robots.txt", "/images/b.jpg"]


def test_robots_txt_is_read_once_and_holds_after_a_redirect(web, empty):
    rules = b"User-agent: *\nDisallow: /\n\nUser-agent: Boxhound\nDisallow: /images/no\nCrawl-delay: 0.3"
    web.fixed = {"/robots.txt": Reply(rules), "/via": Reply(status=302, headers={"Location": "/images/no2.jpg"})}
    urls = [f"{web.url}/{path}" for path in ("images/no.jpg", "via", "images/a.jpg", "images/b.jpg")]
    assert [outcome for outcome, _ in fetch(empty, urls)] == ["opted out", "opted out", "downloaded", "downloaded"]
    assert len(web.asked("/robots.txt")) == 1 and not web.asked("/images/no")
    assert web.requests[-1].time - web.requests[0].time > 0.85


def test_nothing_is_fetched_while_robots_txt_is_down(web, empty):
    web.fixed["/robots.txt"] = Reply(status=503)
    assert {outcome for outcome, _ in fetch(empty, [f"{web.url}/images/{n}.jpg" for n in range(50)])} == {"failed"}
    assert len(web.requests) == 3


@pytest.mark.parametrize(
    "header, refuses",
    [
        ("NoAI", True),
        ("nofollow, noimageai", True),
        ("googlebot: nofollow\nnoindex", True),
        ("boxhound: noai", True),
        ("max-image-preview: large, noai", True),
        ("otherbot: noindex, noai", False),
        ("max-image-preview:none", False),
        ("all", False),
    ],
)
def test_opt_out_headers(header, refuses):
    assert bool(opt_out({"x-robots-tag": header})) == refuses and opt_out({"tdm-reservation": "1"})


def test_a_429_holds_back_every_request_to_the_host(web, empty):
    web.script["/images/a.jpg"].append(Reply(status=429, headers={"Retry-After": "1"}))
    urls = [f"{web.url}/images/{key}.jpg" for key in "abcd"]
    assert fetch(empty, urls, concurrency=1) == [("downloaded", "")] * 4
    assert next(after.time - one.time for one, after in pairwise(web.requests) if one.path == "/images/a.jpg") >= 1


def test_a_long_wait_is_kept_for_the_next_run(web, empty):
    web.script["/images/a.jpg"].append(Reply(status=429, headers={"Retry-After": formatdate(time.time() + 3600)}))
    for _ in range(2):
        ((outcome, why),) = fetch(empty, [f"{web.url}/images/a.jpg"])
        assert outcome == "failed" and "60 minutes" in why and len(web.requests) == 2
    assert retry_after({"retry-after": "soon"}) is None


@pytest.mark.parametrize("concurrency, most", [(None, 6), (2, 2), (12, 12)])
def test_requests_at_once(web, empty, concurrency, most):
    web.latency = 0.2
    fetch(empty, [f"{web.url}/images/{n}.jpg" for n in range(2 * most + 1)], concurrency=concurrency)
    assert web.most_at_once["images"] == most


def test_a_gate_paces_calls_and_bytes():
    async def seconds(limit):
        gate, start = Gate(limit), time.monotonic()
        for _ in range(7):
            await gate.wait()
            gate.count_call()
            await gate.count_bytes(500)
        return time.monotonic() - start

    assert asyncio.run(seconds(Limit(1, calls=((3, 0.2),)))) >= 0.4
    assert asyncio.run(seconds(Limit(1, traffic=((1000, 0.1),)))) >= 0.3


def test_secrets_in_a_url_are_used_but_not_kept(web, empty):
    url = f"{web.url.replace('//', '//ann:hunter22@')}/images/a.jpg?size=2&X-Amz-Signature=abcdef99"
    assert fetch(empty, [url]) == [("downloaded", "")]
    assert "Authorization" in web.requests[-1].headers and web.requests[-1].query["X-Amz-Signature"] == "abcdef99"
    stored = b"".join(path.read_bytes() for path in empty.folder.glob("boxhound.sqlite*"))
    assert b"hunter22" not in stored and b"abcdef99" not in stored and b"/images/a.jpg" in stored


def test_a_name_in_a_url_stays_inside_the_project(web, empty):
    fetch(empty, [f"{web.url}/images/a/..%2F..%2F..%5Cout%00side.php", f"{web.url}/images/b/{'é' * 300}"])
    assert sorted(path.name for path in empty.store.downloads.glob("*/*")) == ["out_side.jpg", "é" * 60 + ".jpg"]


@pytest.mark.parametrize("contact", ["nobody", "a@b.org\r\nX-Evil: 1", "ä@example.org"])
def test_a_contact_must_fit_in_a_header(contact):
    with pytest.raises(BoxhoundError, match="contact"):
        Settings.load(contact)
