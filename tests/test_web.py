"""The web API, against the real server."""

import io
import threading
import zipfile

import httpx
import pytest
from PIL import Image
from support import eventually, save_plain

from boxhound import Boxes, Project
from boxhound.workflows.live import LiveLoop
from boxhound.workflows.training import Trainer


@pytest.fixture
def client(serve, project):
    site = serve("serve", "-p", project.folder)
    with httpx.Client(base_url=f"{site.url}api/", timeout=120) as client:
        client.site = site
        yield client


def first_task(client):
    return eventually(lambda: client.get("tasks").json()["tasks"])[0]


def answer_for(client, task, **changes):
    about = {"project": client.get("state").json()["project"], "token": f"token-{task['id'][:9]}", "image": task["id"]}
    return about | {"classes": task["classes"], "boxes": task["boxes"]} | changes


def test_only_its_own_page_is_answered(client):
    own = client.site.url.rstrip("/")
    foreign = [{"Host": host} for host in ("evil.example", "127.0.0.1.evil.example", "localhost@evil.example")]
    foreign += [{"Origin": origin} for origin in ("http://evil.example", "null", "http://127.0.0.1:1")]
    for headers in [*foreign, {"Sec-Fetch-Site": "cross-site"}]:
        assert client.get("state", headers=headers).status_code == 403
        assert client.post("classes", json=[{"name": "x"}], headers=headers).status_code == 403
    assert client.get(own, headers=foreign[0]).status_code == 403
    assert len(client.get("state", headers={"Origin": own}).json()["classes"]) == 1
    assert "default-src 'self'" in client.get(own).headers["content-security-policy"]


def test_an_acknowledged_answer_survives_a_kill_and_counts_once(client, project):
    task = first_task(client)
    for _ in range(2):
        client.post("answers", json=answer_for(client, task)).raise_for_status()
    assert task["id"] not in [each["id"] for each in client.get("tasks?count=50").json()["tasks"]]
    client.site.kill()
    status = project.status()
    assert (status["answers"], status["by_class"]["ladybug"]["boxes"]) == (1, len(task["boxes"]))


def test_an_answer_outlives_a_rename(client, project):
    task = first_task(client)
    project.classes.rename("ladybug", "beetle")
    client.post("answers", json=answer_for(client, task)).raise_for_status()
    assert project.status()["by_class"]["beetle"]["boxes"] == len(task["boxes"]) > 0


def test_bad_requests_are_explained_and_save_nothing(client, project):
    task = first_task(client)
    box = task["boxes"][0]
    for status, changes in [
        (409, {"project": "another"}),
        (404, {"image": "0" * 64}),
        (400, {"boxes": [box | {"x1": 9999}]}),
        (400, {"classes": []}),
        (422, {"boxes": [box | {"x1": "wide"}]}),
    ]:
        reply = client.post("answers", json=answer_for(client, task, **changes))
        assert reply.status_code == status and isinstance(reply.json()["detail"], str)
    assert client.post("answers", content=b" " * 2_000_001).status_code == 413
    assert "not an image" in client.post("detect", content=b"hello").json()["detail"]
    assert "no folder" in client.post("folders", json={"path": "/no/such\x00"}).json()["detail"]
    assert "nothing to export" in client.get("export").json()["detail"]
    assert project.status()["answers"] == 0


def test_uploads_stay_in_the_project_and_export_by_name(client, project, tmp_path):
    image = save_plain(tmp_path / "source.png")
    client.post("uploads", params={"name": "../../..\\up.png"}, content=image.read_bytes()).raise_for_status()
    eventually(lambda: not client.get("state").json()["encoding"])
    (kept,) = tmp_path.rglob("up.png")
    assert kept.is_relative_to(project.folder)
    project.label(image, Boxes())
    assert zipfile.ZipFile(io.BytesIO(client.get("export").content)).namelist() == [
        "images/up.png",
        "boxhound.json",
        "annotations.json",
    ]
    (card,) = client.get("review").json()["images"]
    assert Image.open(io.BytesIO(client.get(f"images/{card['id']}/picture?size=32").content)).size == (32, 24)


def test_images_come_while_training_is_stuck(project, monkeypatch):
    with LiveLoop(project.pool) as live:
        turn, release, train = live.settled(), threading.Event(), Trainer.train
        monkeypatch.setattr(Trainer, "train", lambda *values: release.wait(60) and train(*values))
        (first,) = live.next_images(turn, 1, [])
        with Project(project.folder) as elsewhere:
            elsewhere.label(project.store.images.locate(first), Boxes())
        later = live.next_images(live.current(), 3, [])
        assert len(later) == 3 and first not in later and not live.is_settled()
        release.set()
        assert list(live.settled().known.labels) == [first.id]
