import json
import subprocess
from collections import Counter

import httpx
import pytest
from fake_services import FLICKR_KEY, PATHS, Photo
from fake_web import Reply, blotches, encoded
from support import COMMAND, eventually, run, scene_of

from boxhound import BoxhoundError, Project


def plenty(source, words):
    return [Photo(f"{source}-{words}-{n}", ("by", "by-nc", "cc0")[n % 3]) for n in range(90)]


@pytest.fixture
def fox(web, tmp_path):
    web.photos = plenty
    with Project.create(tmp_path / "p", "red panda") as project:
        yield project


def test_a_crawl_mixes_sources_words_and_negatives_under_open_licences(web, wordnet, fox):
    web.latency = 0.05
    report = fox.crawl(40)
    kept = [link for link in fox.links() if link["outcome"] == "added"]
    assert report.added == len(kept) == fox.status()["images"] == len(web.asked("/images")) == 40
    assert {link["source"] for link in kept} == {"commons", "openverse"} and report.links["other licence"] > 0
    assert {link["licence"].split()[-2] for link in kept if "CC0" not in link["licence"]} == {"BY"}
    assert all(link["author"] == "Ann" and "/page/" in link["page"] for link in kept)
    unrelated = sum(report.queries.get(words, 0) for words in ("street", "forest", "kitchen", "beach"))
    assert 1 <= unrelated <= 4 and report.queries.keys() & {"raccoon carnivore", "kinkajou", "coati"}
    assert len(report.queries) > 6 and not report.notices and not web.asked(PATHS["inaturalist"])

    web.requests.clear()
    assert fox.crawl(40).added == 0 and not web.requests


def test_the_crawl_goes_where_the_object_is(web, wordnet, tmp_path):
    """Only one synonym shows ladybugs, and nobody answers: the detector alone must notice."""
    web.photos = plenty
    good = "openverse-lady beetle-"
    scenes = [scene for scene, boxes in map(scene_of, range(70)) if len(boxes)]
    web.image = lambda key: encoded(scenes[int(key.removeprefix(good))] if key.startswith(good) else blotches(key))
    with Project.create(tmp_path, "ladybug") as project:
        queries = project.crawl(55, "openverse").queries
    assert queries["lady beetle"] > max(count for words, count in queries.items() if words != "lady beetle")


def test_when_sources_fail_or_run_out_the_others_go_on(web, fox, monkeypatch):
    monkeypatch.setenv("BOXHOUND_FLICKR_KEY", "wrong0123456789")
    web.photos = lambda source, words: plenty(source, words)[: 0 if source == "commons" else None]
    web.fixed[PATHS["openverse"]] = Reply(b"<html>Blocked</html>", 403)
    done = run("-p", fox.folder, "crawl", "--count", 24, "--source", "commons,openverse,flickr,inaturalist")
    assert done.returncode == 0 and "Added 24 images" in done.stdout
    for told in ("Openverse stopped: it answered 403", "Commons has no more", "error 100", "commercial", "names alone"):
        assert told in done.stderr
    assert "wrong0123456789" not in done.stdout + done.stderr


def test_flickr_joins_with_a_key_that_the_project_never_sees(web, fox, monkeypatch):
    monkeypatch.setenv("BOXHOUND_FLICKR_KEY", FLICKR_KEY)
    monkeypatch.delenv("BOXHOUND_CONTACT")
    notices = " ".join(fox.crawl(3, since=2020).notices)
    assert "Commons is left out: it requires a contact" in notices and "Openverse is left out" in notices
    assert {link["source"] for link in fox.links()} == {"flickr"}
    assert not any(FLICKR_KEY.encode() in path.read_bytes() for path in fox.folder.rglob("*") if path.is_file())
    with pytest.raises(BoxhoundError, match="no source to search"):
        fox.crawl(sources="commons")
    with pytest.raises(BoxhoundError, match='no source "google"'):
        fox.crawl(sources="google")


def test_a_stalled_source_holds_nobody_up_and_commons_gets_two_at_a_time(web, fox):
    web.latency = 0.1
    web.fixed[PATHS["openverse"]] = Reply(status=429, headers={"Retry-After": "80"})
    assert fox.crawl(10).added == 10
    assert web.most_at_once["images"] == 2 and len(web.asked(PATHS["openverse"])) == 1


def test_a_source_whose_images_all_fail_is_given_up(web, fox):
    web.image = lambda key: b"<html>Forbidden</html>"
    report = fox.crawl(sources="openverse")
    assert report.added == 0 and "could not be had" in report.notices[-1] and len(web.asked("/images")) < 100


def test_a_killed_crawl_goes_on_without_repeats(web, fox):
    words = ["-p", fox.folder, "crawl", "--count", "16", "--source", "commons", "--contact", "bo@example.org"]
    with subprocess.Popen([*COMMAND, *words], stderr=subprocess.DEVNULL) as process:
        eventually(lambda: fox.status()["images"] >= 2)
        process.kill()
    settled = [link["url"] for link in fox.links() if link["outcome"] in ("added", "downloaded")]
    assert 2 <= len(settled) < 16
    web.requests.clear()
    report = json.loads(run(*words[:-2], "--json", BOXHOUND_CONTACT="").stdout)
    assert report["images"] == report["links"]["added"] == fox.status()["images"] == 16
    assert not any(each.path in url for each in web.asked("/images") for url in settled)
    pages = Counter((each.query["gsrsearch"], each.query.get("gsroffset")) for each in web.asked(PATHS["commons"]))
    assert ("red panda filetype:bitmap", None) not in pages
    assert "bo@example.org" in web.requests[-1].headers["User-Agent"]


def test_an_ambiguous_name_is_never_guessed(web, wordnet, tmp_path):
    web.photos = plenty
    run("init", "crane", cwd=tmp_path)
    done = run("crawl", "--count", 2, cwd=tmp_path)
    assert "several senses" in done.stderr and {each.query["q"] for each in web.asked("/v1")} == {"crane"}
    assert "2. crane: large long-necked wading bird" in run("classes", "sense", "crane", cwd=tmp_path).stdout
    queries = json.loads(run("crawl", "--count", 14, "--sense", 2, "--json", cwd=tmp_path).stdout)["queries"]
    assert any("bird" in words for words in queries) and not any("device" in words for words in queries)


@pytest.mark.parametrize("command", [["learn", "fox", "--no-browser", "--port", 0], ["crawl"]])
def test_no_network_is_one_line(encoded, tmp_path, command):
    run("init", "fox", cwd=tmp_path)
    done = run(*command, "--allow-private-hosts", cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and "Could not reach" in line and "--images" in line and not done.stdout


def test_no_name_goes_out_for_a_project_of_own_images(web, serve, project, scenes):
    for words in (["ladybug", "--images", scenes], []):
        site = serve("learn", *words, "-p", project.folder)
        eventually(lambda url=site.url: httpx.get(f"{url}api/tasks").json()["tasks"])
        site.kill()
    assert not web.requests
