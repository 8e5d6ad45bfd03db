"""The parts of everything.py that start a server: its pages, and its routes."""

import re
import shutil
import subprocess
import uuid
from contextlib import contextmanager
from functools import partial

import httpx
from common import BOXHOUND
from loopback import photos_online
from playwright.sync_api import sync_playwright

PAGES = {"label": ".frame img", "review": ".gallery .card", "explore": ".gallery .card", "progress": ".verdict"}
PAGES |= {"try": "h1:has-text('Try')", "crowd": "h2", "project": "select"}
CONFIG = """<View><Image name="image" value="$image"/><RectangleLabels name="label" toName="image">
<Label value="dog"/><Label value="car"/><Label value="person"/></RectangleLabels></View>"""


def quoted(title):
    return re.sub(r"^([^,]+)", r"`\1`", title)


@contextmanager
def served(time_it, folder, title, *more):
    words = [*BOXHOUND, "-p", folder, *title.split(), *more, "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield time_it(f"`{title}`, until it listens", lambda: re.search(r"http\S+", server.stdout.readline())[0])
        finally:
            server.kill()


@contextmanager
def browser(address):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address)
        yield page


def ask(time_it, client, prefix, method, path, title=None, **more):
    title = title or re.sub(r"/\d+", "/ID", re.sub(r"tasks/[^/]+", "tasks/TOKEN", path.partition("?")[0]))
    return time_it(quoted(f"{method} {prefix}{title}"), lambda: client.request(method, path, **more).raise_for_status())


def web(time_it, folder, photo, photos, **_):
    names = [file.name for file in sorted(photos.iterdir())[:20]]
    with (
        photos_online(photos, lambda source, words: names, 0),
        served(time_it, folder, "serve --share", "--no-browser", "--host", "127.0.0.1") as owner,
    ):
        site, key = owner.split("owner/")
        owning, working = (httpx.Client(base_url=f"{site}api/", timeout=600) for _ in range(2))
        owning.headers["Authorization"] = f"Bearer {key}"
        route = partial(ask, time_it, owning, "/api/")
        with browser(owner) as page:
            for name, shown in PAGES.items():
                page.goto(f"{site}#{name}")
                wait = partial(page.wait_for_selector, f"main {shown}", timeout=90_000)
                time_it(f"the {name.title()} page, first", wait)
        labelling(route, photo.read_bytes())
        link = route("POST", "crowd/invitations", json={}).json()["link"]
        with browser("about:blank") as page:
            time_it("a worker's page, first", lambda: page.goto(link) and page.wait_for_selector("button"))
        work(partial(ask, time_it, working, "/api/"), working, link)
        setting_up(route, owning, folder)


def labelling(route, photo):
    state, task = route("GET", "state").json(), route("GET", "tasks").json()["tasks"][0]
    for end in ("", "/picture", f"/windows?class_id={task['classes'][0]}", "/similar"):
        route("GET", f"images/{task['id']}{end}", f"images/ID{end.partition('?')[0]}")
    for path in ("explore", "crowd", "crowd/disputes", "crawl", "folders", "similar?words=dog", "export"):
        route("GET", path)
    for path in ("try", "detect", "similar"):
        route("POST", path, content=photo)
    answer = {"project": state["project"], "token": uuid.uuid4().hex}
    route("POST", "answers", json=answer | {"image": task["id"], "classes": task["classes"]})
    route("GET", "review", "review, after that answer")
    route("GET", "progress", "progress, after that answer")
    route("POST", "withdrawals", json=answer)
    route("POST", "uploads?name=new.jpg", content=photo)


def work(route, client, link):
    key = route("POST", "work/join", json={"invitation": link.split("/")[-1], "name": "Ann"}).json()["key"]
    client.headers["Authorization"] = f"Bearer {key}"
    me = route("GET", "work/me").json()
    route("POST", "work/quiz", json={each["id"]: each["definition"] for each in me["classes"]})
    route("POST", f"work/tasks/{route('POST', 'work/next').json()['task']['token']}/skip")
    task = client.post("work/next").json()["task"]
    route("GET", f"work/tasks/{task['token']}/0/picture")
    route("GET", f"work/tasks/{task['token']}/0/windows?class_id={task['classes'][0]}")
    route("POST", f"work/tasks/{task['token']}", json={"boxes": []})
    route("POST", "work/comments", json={"text": "Clear enough."})


def setting_up(route, client, folder):
    route("GET", "crowd/workers.csv")
    route("PUT", "crowd/terms", json={"most": 6})
    route("PUT", "crowd/workers/1", json={"withdrawn": False})
    route("DELETE", f"crowd/invitations/{client.post('crowd/invitations', json={}).json()['id']}")
    *_, fox, wolf = route("POST", "classes", json=[{"name": "fox"}, {"name": "wolf"}]).json()["classes"]
    route("PUT", one := f"classes/{fox['id']}", json={"name": "jackal"})
    route("PUT", f"{one}/aim", json={"recall": 0.9})
    route("PUT", f"{one}/sense", json={"sense": route("GET", f"{one}/senses").json()[0]["id"]})
    route("POST", f"classes/{wolf['id']}/merge", json={"into": fox["id"]})
    route("DELETE", one)
    route("POST", "crawl", json={"count": 1})
    route("DELETE", "crawl")
    route("POST", "folders", "folders, of 150 images", json={"path": str(folder / "photos")})


def studio(time_it, folder, photos, **_):
    with photos_online(photos, lambda source, words: [], 0) as site, served(time_it, folder, "label-studio") as address:
        route = partial(ask, time_it, httpx.Client(base_url=address, timeout=600), "/KEY/")
        second, first = (
            {"data": {"image": f"{site.url}/images/{file.name}"}} for file in sorted(photos.iterdir())[-2:]
        )
        route("GET", "health")
        route("POST", "setup", json={"project": "1", "schema": CONFIG})
        route("POST", "predict", "predict, first", json={"tasks": [first], "label_config": CONFIG})
        event = {"action": "ANNOTATION_CREATED", "project": {"id": 1, "label_config": CONFIG}}
        route("POST", "webhook", json=event | {"task": first, "annotation": {"id": 1}})
        (found,) = route(
            "POST", "predict", "predict, after that", json={"tasks": [second], "label_config": CONFIG}
        ).json()["results"]
        assert found["result"]


def collect(size, time_it, scratch, photos, **_):
    word, names = "dog" if size == "large" else "corgi", [file.name for file in sorted(photos.iterdir())[:200]]
    with (
        photos_online(photos, lambda source, words: names, 0),
        served(time_it, scratch / "collected", "collect", word, "--no-browser", "--source", "commons") as address,
        browser(address) as page,
    ):
        time_it("then its first page", lambda: page.wait_for_selector("text=Continue", timeout=90_000))
