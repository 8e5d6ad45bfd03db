import asyncio
import time
from dataclasses import replace

import pytest
from fake_services import FLICKR_KEY, PATHS, Photo
from fake_web import Reply
from hypothesis import given
from hypothesis import strategies as st

from boxhound import BoxhoundError
from boxhound.gather import gate
from boxhound.gather.client import Client
from boxhound.gather.failures import FetchError
from boxhound.gather.licences import KINDS, described, kind_of
from boxhound.gather.plan import Plan
from boxhound.gather.searching import plain_words, search
from boxhound.gather.settings import Settings
from boxhound.gather.sources import SOURCES
from boxhound.gather.sources.base import split

YEAR = 365 * 86400
each_source = pytest.mark.parametrize("name", SOURCES)


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("BOXHOUND_FLICKR_KEY", FLICKR_KEY)


@pytest.fixture
def unhurried(monkeypatch):
    for source in SOURCES.values():
        monkeypatch.setattr(source, "calls", replace(source.calls, calls=()))


def found(name, pages=1000, **wishes):
    async def run():
        credits, cursor = [], {}
        async with Client(Settings.load()) as client:
            for _ in range(pages):
                page = await search(client, SOURCES[name], "red fox", Plan.of(**wishes), cursor)
                credits += page.credits
                if (cursor := page.cursor) is None:
                    break
        return credits

    return asyncio.run(run())


def keys(credits):
    return {credit.url.split("/")[4].partition(".")[0] for credit in credits}


@each_source
def test_a_source_pages_to_the_end_with_credits(web, name):
    web.photos = lambda source, words: [Photo(f"p{n}", author="Ann & Co") for n in range(230) if words == "red fox"]
    credits = found(name)
    assert len(credits) == len(keys(credits)) == 230 and keys(credits[:1]) == {"p0"}
    assert all(kind_of(each.licence) == "by" and each.page and each.source == name for each in credits)
    assert credits[0].author == ("(c) Ann" if name == "inaturalist" else "Ann & Co")
    assert {each.headers["User-Agent"] for each in web.requests} == {"Boxhound/0.1.0 (ann@example.org)"}
    assert ("commercial" in credits[0].terms) == ("/large." in credits[0].url) == (name == "inaturalist")


@pytest.mark.parametrize("name, count", [("flickr", 9000), ("commons", 10_400), ("openverse", 600)])
def test_slicing_gets_past_the_cap(web, unhurried, name, count):
    photos = [Photo(f"p{n}", ("by", "by-sa", "cc0")[n % 3], 1_200_000_000 + 30_000 * n) for n in range(count)]
    web.photos = lambda source, words: photos
    assert len(keys(found(name))) == count


def test_flickr_stops_at_the_cap_where_slicing_cannot_help(web, unhurried):
    photos = [Photo(f"p{n}") for n in range(4600)]  # all in one second
    web.photos = lambda source, words: photos
    assert len(keys(found("flickr"))) == 4000
    assert max(int(each.query["page"]) for each in web.requests) == 16


@pytest.mark.parametrize("name", ["commons", "flickr", "inaturalist"])
def test_years_split_with_no_overlap(web, name):
    new_year = 1_262_304_000
    times = {"early": new_year - YEAR, "eve": new_year - 1, "midnight": new_year, "late": new_year + YEAR}
    web.photos = lambda source, words: [Photo(key, uploaded=when) for key, when in times.items()]
    assert keys(found(name, until=2009)) == {"early", "eve"}
    assert keys(found(name, since="2010")) == {"midnight", "late"}


@pytest.mark.parametrize(
    "name, reply",
    [
        ("commons", Reply({"error": {"code": "maxlag", "info": "Waiting"}}, headers={"Retry-After": "1"})),
        ("commons", Reply(b"<html>Bad gateway</html>", 502)),
        ("openverse", Reply({"detail": "Throttled"}, 429, {"Retry-After": "1"})),
        ("openverse", Reply({"detail": "Down"}, 503, {"Retry-After": "1"})),
        ("flickr", Reply({"stat": "fail", "code": 105, "message": "Service currently unavailable"})),
        ("flickr", Reply({"stat": "fail", "code": 0, "message": "Sorry, the service is not available"})),
        ("flickr", Reply(b"<html>")),
        ("inaturalist", Reply({"error": {"original": 1}}, 429)),
    ],
)
def test_a_passing_error_is_waited_out(web, monkeypatch, name, reply):
    monkeypatch.setattr(gate, "_FIRST_BACK_OFF", 1)
    web.photos = lambda source, words: [Photo("p")]
    web.script[PATHS[name]].append(reply)
    assert keys(found(name, pages=1)) == {"p"}
    first, second = web.requests
    assert second.time - first.time >= (1 if reply.headers or reply.status == 429 else 0.5)


def test_a_bad_key_is_explained_and_never_repeated(web, monkeypatch):
    monkeypatch.setenv("BOXHOUND_FLICKR_KEY", "wrong0123456789")
    with pytest.raises(FetchError, match="BOXHOUND_FLICKR_KEY") as raised:
        found("flickr")
    assert "wrong0123456789" not in repr(raised.value) and len(web.requests) == 1


def test_openverse_401_is_the_end_and_403_is_a_failure(web):
    web.photos = lambda source, words: [Photo(f"p{n}") for n in range(30)]
    web.script[PATHS["openverse"]] += [Reply({"page_count": 9, "results": [{"url": "http://a/b"}]}), Reply({}, 401)]
    assert len(found("openverse")) == 1
    web.script[PATHS["openverse"]].append(Reply(b"<html>Blocked</html>", 403))
    with pytest.raises(FetchError, match="403"):
        found("openverse")


def test_a_spent_allowance_stops_the_calls_at_once(web):
    reply = Reply({"page_count": 9, "results": [{}]}, headers={"X-RateLimit-Available-anon_sustained": "0"})
    web.script[PATHS["openverse"]].append(reply)
    start = time.monotonic()
    with pytest.raises(FetchError, match="60 minutes"):
        found("openverse")
    assert len(web.requests) == 1 and time.monotonic() - start < 30


def test_a_page_that_repeats_for_ever_ends_the_search(web):
    web.fixed[PATHS["commons"]] = Reply({"continue": {"gsroffset": 50}})
    assert found("commons") == [] and len(web.requests) == 2


WORDS = "query pages imageinfo url thumburl extmetadata results photos photo id license url_l continue total page_count"
replies = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS.split()), inner, max_size=6),
)


@each_source
@given(reply=replies)
def test_any_field_may_be_missing_or_of_another_type(name, reply):
    page = SOURCES[name].read(reply, Plan(), {})
    assert not any(Plan().allows(each.licence) and not each.licence for each in page.credits)
    assert page.cursor is None or SOURCES[name].request("fox", Plan(), page.cursor)


@given(st.integers(0, 10**9), st.integers(0, 500), st.integers(2, 40))
def test_slices_cover_each_moment_once(first, length, parts):
    covered = [moment for start, end in split(first, first + length, parts) for moment in range(start, end + 1)]
    assert sorted(covered) == list(range(first, first + length + 1))


@pytest.mark.parametrize(
    "text, kind",
    [
        *((described(kind, "4.0")["licence"], kind) for kind in KINDS),
        ("cc-by-sa-3.0-de", "by-sa"),
        ("CC-BY 2.5", "by"),
        ("Creative Commons Attribution-NonCommercial-Share Alike", "by-nc-sa"),
        ("PD-old", "pd"),
        ("pdm", "pd"),
        *((text, None) for text in ("GFDL", "All rights reserved", "unknown", "", "Copyright by Ann", "sampling+")),
    ],
)
def test_licence_spellings(text, kind):
    assert kind_of(text) == kind
    assert Plan().allows(text) == (kind in ("cc0", "pd", "by", "by-sa")) and Plan.of(licences="any").allows(text)


def test_a_name_cannot_become_a_search_operator():
    assert plain_words('Fox OR -cat insource:/x/ "レッサーパンダ"') == "fox or cat insource x レッサーパンダ"


@pytest.mark.parametrize(
    "wish, cause",
    [
        ({"count": 0}, "count"),
        ({"licences": "by,gpl"}, "gpl"),
        ({"since": "2010-13"}, "not a date"),
        ({"since": 2011, "until": 2010}, "after"),
    ],
)
def test_a_bad_wish_is_named(wish, cause):
    with pytest.raises(BoxhoundError, match=cause):
        Plan.of(**wish)


@pytest.mark.parametrize("base", ["http://127.0.0.1:1/x", "http://127.0.0.1:1/x/v1", "http://127.0.0.1:1/x/v1/images/"])
def test_a_base_url_may_include_the_path(monkeypatch, base):
    monkeypatch.setenv("BOXHOUND_OPENVERSE_URL", base)
    assert SOURCES["openverse"].url == "http://127.0.0.1:1/x/v1/images/"
