"""A shared project, against the real server."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import MagicMock

import httpx
import pytest
from support import eventually, run, true_boxes

from boxhound.web.app import create_app

WORKERS_OWN = {"/api/work/join"}


def client(site, key=""):
    return httpx.Client(base_url=site.url, timeout=60, headers={"Authorization": f"Bearer {key}"} if key else {})


def owner_of(site):
    return client(site, site.page.split("/")[-1])


def hire(site, invitation, name="Ann"):
    with client(site) as stranger:
        joined = stranger.post("api/work/join", json={"invitation": invitation["link"].split("/")[-1], "name": name})
    return client(site, joined.json()["key"])


def task_for(worker):
    return eventually(lambda: worker.post("api/work/next").json().get("task"))


def every_route():
    """From the app itself, so that a new route is covered without anyone thinking of it."""
    paths = create_app(MagicMock(), MagicMock(), MagicMock()).openapi()["paths"]
    return [(method, path) for path in paths for method in paths[path] if path.startswith("/api/")]


def test_who_may_call_each_route(share, project):
    site, routes = share(), every_route()
    gone = project.crowd.invite()
    callers = {"stranger": client(site), "guesser": client(site, "0" * 32), "revoked": hire(site, gone)}
    callers |= {"invitation as key": client(site, project.crowd.invite()["link"].split("/")[-1])}
    callers |= {"worker": hire(site, project.crowd.invite()), "owner": owner_of(site)}
    project.crowd.revoke(gone["id"])
    assert len(routes) > 35 and ("get", "/api/folders") in routes
    for method, path in routes:
        allowed = "worker" if path.startswith("/api/work/") else "owner"
        for who, caller in callers.items():
            if path not in WORKERS_OWN and (who, path) not in [("owner", "/api/practice"), ("owner", "/api/crawl")]:
                url = re.sub(r"\{\w+\}", "99", path) + "?class_id=1"
                status = caller.request(method, url, json=None if method == "get" else {}).status_code
                assert (status != 403) == (who == allowed) and status < 500, (who, method, path, status)
    for path in ("/api/work/../state", "/api/work/%2e%2e/state", "//api/state", "/owner/wrong", "/boxhound.sqlite"):
        assert callers["worker"].get(site.url.rstrip("/") + path).status_code in (403, 404)


def test_the_owners_link_lasts_until_it_is_renewed(share):
    first = share()
    with client(first) as browser:
        cookie = browser.get(first.page).headers["set-cookie"]
        assert "HttpOnly" in cookie and browser.get("api/state").status_code == 200
        assert browser.post("api/classes", json=[], headers={"Origin": "http://evil.example"}).status_code == 403
    first.kill()
    key = first.page.split("/")[-1]
    for words, status in ([], 200), (["--new-owner-link"], 403):
        site = share(*words)
        assert client(site, key).get("api/state").status_code == status
        site.kill()


def test_a_worker_sees_only_the_task_in_hand(share, project, scenes):
    for path in sorted(scenes.glob("*.jpg"))[:6]:
        project.label(path, true_boxes(path))
    site, invitation = share(), project.crowd.invite()
    ann, bo = hire(site, invitation), hire(site, invitation, "Bo Secret")
    first = task_for(ann)
    path = f"api/work/tasks/{first['token']}"
    assert ann.get(f"{path}/0/picture").headers["content-type"] == "image/jpeg"
    assert ann.get(f"{path}/0/windows?class_id=1").json() and ann.get("api/work/examples/1/0").status_code == 200
    refused = [bo.get(f"{path}/0/picture"), bo.post(path, json={"boxes": []}), ann.get(f"{path}/1/picture")]
    assert [each.status_code for each in refused] == [404] * 3
    for bad in ({}, {"boxes": [{"class_id": 7, "x1": 0, "y1": 0, "x2": 9, "y2": 9}]}, {"boxes": [], "crowded": [7]}):
        assert ann.post(path, json=bad).status_code == 400
    ann.post(path, json={"boxes": []}).raise_for_status()
    assert ann.get(f"{path}/0/picture").status_code == 404

    check = task_for(ann)
    assert project.store.tasks.find(check["token"]).showings[0].check
    assert check["images"][0].keys() == first["images"][0].keys() == {"width", "height", "boxes"}
    assert {key for box in check["images"][0]["boxes"] for key in box} == {"class_id", "x1", "y1", "x2", "y2"}
    told = json.dumps([first, check, ann.get("api/work/me").json()])
    assert not re.search(rf"\.jpg|Secret|[0-9a-f]{{64}}|{project.folder}", told)


def test_many_at_once_keep_to_the_budget_and_a_kill_loses_nothing(share, project):
    site, invitation, saved = share("--budget", 30), project.crowd.invite(), []

    def work(number):
        worker = hire(site, invitation, f"w{number}")
        while (reply := worker.post("api/work/next").json())["state"] != "finished":
            if task := reply.get("task"):
                for _ in range(2):
                    worker.post(f"api/work/tasks/{task['token']}", json={"boxes": []}).raise_for_status()
                saved.append(task["token"])
            time.sleep(0.02)

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(work, range(12)))
    assert len(saved) == 30
    project.crowd.configure(budget=31)
    held = task_for(late := hire(site, invitation))
    assert "shared already" in run("-p", project.folder, "serve", "--share", "--host", "127.0.0.1", "--port", 0).stderr
    site.kill()

    again = share(port=site.port)
    assert all(project.store.tasks.find(token).submitted for token in saved) and task_for(late) == held
    late.post(f"api/work/tasks/{held['token']}", json={"boxes": []}).raise_for_status()
    assert sum(each["answers"] for each in owner_of(again).get("api/crowd").json()["workers"]) == 31


def test_the_quiz_is_made_of_the_words_other_senses(wordnet, share, project):
    project.classes.rename("ladybug", "crane")
    project.pick_sense("crane", 2)
    worker = hire(share(), project.crowd.invite())
    me = eventually(lambda: (reply := worker.get("api/work/me").json())["quiz"] and reply)
    (about,), (question,) = me["classes"], me["quiz"]
    machine = next(each for each in question["choices"] if each.startswith("lifts and moves"))
    assert "wading bird" in about["definition"] and about["wikipedia"].endswith("crane")
    assert worker.post("api/work/quiz", json={1: machine}).json() == {"wrong": [1]}
    assert worker.post("api/work/next").json()["state"] == "quiz"
    assert worker.post("api/work/quiz", json={1: about["definition"]}).json() == {"wrong": []}
    assert task_for(worker) and project.crowd.workers()[0]["quiz_failures"] == 1


def test_an_unshared_server_refuses_what_a_proxy_passes_on(serve, project):
    site = serve("serve", "-p", project.folder)
    assert client(site).get("api/state", headers={"X-Forwarded-For": "203.0.113.9"}).status_code == 403
    assert client(site).post("api/work/next").status_code == 405


def test_the_crowd_commands(project):
    def crowd(*words):
        return run("-p", project.folder, "crowd", *words)

    assert "&SESSION_ID={{%SESSION_ID%}}" in crowd("invite", "Study", "--prolific", "C1A2").stdout
    assert crowd("set", "--money", "12.5", "--price", "0.04").stdout == "Answers: 0. Cost: 0.00 of 12.50.\n"
    assert crowd("revoke", 1).returncode == 0 and "Invitation 1 Study: revoked" in crowd().stdout
    assert "no worker 4" in crowd("withdraw", 4).stderr and crowd("workers").stdout.startswith("worker,name,")


@pytest.mark.parametrize(
    "words, cause", [(["--budget", 5], "Add --share"), (["--share", "--public-url", "x"], "web address")]
)
def test_sharing_options_are_checked(project, words, cause):
    assert cause in run("-p", project.folder, "serve", *words).stderr
