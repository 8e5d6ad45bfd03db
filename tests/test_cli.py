"""The commands, as processes."""

import csv
import json
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import httpx
import pytest
from PIL import Image
from support import COMMAND, SCENES, eventually, run, save_plain, save_scene

from boxhound import Project, __version__
from boxhound.detector.model import DEFAULT_MIN_SCORE


def output(*words, **named):
    done = run(*words, **named)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refused(*words, **named):
    """The one line that a failing command prints."""
    done = run(*words, **named)
    assert done.returncode != 0 and not done.stdout
    (line,) = done.stderr.splitlines()
    return line


def test_help_and_version_load_nothing_heavy():
    assert output("--version") == f"boxhound {__version__}\n"
    assert f"default: {DEFAULT_MIN_SCORE}," in " ".join(output("detect", "--help").split())
    traced = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    assert "simulate" in traced.stdout
    assert not {"numpy", "PIL", "fastapi", "rich"} & {
        line.split("|")[-1].strip() for line in traced.stderr.splitlines()
    }


def test_from_a_name_to_detections(project, scenes, truth, tmp_path):
    here, some = {"cwd": project.folder}, sorted(scenes.glob("*.jpg"))[:3]
    assert "4 labelled" in output("simulate", "--truth", truth, "--budget", 4, "--seed", 1, **here)
    status = json.loads(output("-p", project.folder, "status", "--json"))
    assert (status["images"], status["labelled"], status["classes"]) == (SCENES, 4, ["ladybug"])

    (tmp_path / "bad.jpg").write_text("no")
    done = run("detect", *some, tmp_path / "bad.jpg", "-o", tmp_path / "found", "--draw", tmp_path / "drawn", **here)
    assert done.returncode == 0 and "bad.jpg: it is not an image" in done.stderr
    rows = list(csv.DictReader((tmp_path / "found").read_text().splitlines()))
    assert list(rows[0]) == ["image", "label", "x1", "y1", "x2", "y2", "score"]
    assert all(DEFAULT_MIN_SCORE <= float(row["score"]) <= 1 and float(row["x2"]) <= 640 for row in rows)
    assert len(list((tmp_path / "drawn").rglob("*.jpg"))) == 3
    assert sum(len(image["boxes"]) for image in json.loads(output("detect", *some, "--json", **here))) == len(rows)
    assert len(json.loads(output("detect", *some, "--format", "coco", **here))["annotations"]) == len(rows)

    report = json.loads(output("evaluate", *some, "--truth", truth, "--json", "-o", tmp_path / "plots", **here))
    assert report["images"] == 3 and report["mean"]["voc_ap"] > 80
    assert Image.open(tmp_path / "plots/evaluation.png").width > 500
    assert "4 images" in output("export", "--format", "coco", "-o", tmp_path / "set", **here)
    assert "4 had these labels already" in output("import", tmp_path / "set", **here)


def test_classes(tmp_path):
    output("init", "NG3", "dent", "-d", "NG3=a scratch on metal", "-p", tmp_path)
    for words in (
        ["add", "chip"],
        ["rename", "dent", "ding"],
        ["merge", "chip", "ding"],
        ["add", "x"],
        ["remove", "x"],
    ):
        output("-p", tmp_path, "classes", *words)
    assert output("classes", "-p", tmp_path) == "NG3: a scratch on metal\nding\n"
    assert output("classes", "add", "ë", "-p", tmp_path, PYTHONIOENCODING="ascii") == 'Added "ë".\n'  # a pipe is UTF-8
    assert "already holds a project" in refused("init", "cat", "-p", tmp_path)
    assert "is for NG3, ding" in refused("learn", "cat", "-p", tmp_path, "--port", 0)


def test_the_demo_teaches_itself(tmp_path):
    scores = [float(line.split()[4]) for line in output("demo", "--auto", "--budget", 8, cwd=tmp_path).splitlines()[1:]]
    assert scores[-1] > 90 and scores[-1] > scores[0]
    assert not list(tmp_path.iterdir())


def test_an_empty_folder(tmp_path):
    assert "No images in" in refused("learn", "cat", "--images", tmp_path, "-p", tmp_path / "p")
    assert "There is no project" in refused("status", "-p", tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("words", [["add"], ["detect"], ["learn", "--port", 0, "--no-browser", "--images"]])
def test_a_missing_model(words, tmp_path):
    Project.create(tmp_path, "cat").close()
    image, empty = save_plain(tmp_path / "a.png"), str(tmp_path / "nothing")
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": empty, "BOXHOUND_CACHE": empty}
    assert "Connect to the internet once" in refused(*words, image, cwd=tmp_path, **offline)
    assert "is missing. Copy it" in refused(*words, image, "--models", empty, cwd=tmp_path, **offline)


def test_a_port_in_use(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refused("serve", "-p", project.folder, "--port", taken.getsockname()[1])


def test_a_project_from_a_newer_version(project):
    with closing(sqlite3.connect(project.folder / "boxhound.sqlite")) as database:
        database.execute("PRAGMA user_version = 999")
    assert "Upgrade Boxhound" in refused("status", "-p", project.folder)


def test_a_truth_file_that_matches_nothing(project, scenes, truth):
    truth.write_text(truth.read_text().replace("scene-", "other-"))
    for words in (["simulate", "--budget", 1, "--truth"], ["evaluate", scenes, "--truth"], ["import"]):
        assert "matches none of the images" in refused(*words, truth, "-p", project.folder)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_add_resumes(how, tmp_path):
    for seed in range(10):
        save_scene(seed, tmp_path / f"photos/{seed}.jpg")
    with Project.create(tmp_path / "p", "ladybug") as project:
        words = ["add", tmp_path / "photos", "-p", project.folder]
        with subprocess.Popen([*COMMAND, *words], stderr=subprocess.PIPE, text=True) as adding:
            eventually(project.store.images.count)
            adding.send_signal(how)
            assert "Traceback" not in adding.communicate()[1] and adding.returncode != 0
        before = project.store.images.count()
        report = json.loads(output(*words, "--json"))
        assert 0 < before < 10 and (report["known"], report["added"]) == (before, 10 - before)


def test_learn_serves_while_encoding_and_resumes_after_ctrl_c(serve, tmp_path):
    for seed in range(24):
        save_scene(seed, tmp_path / f"photos/{seed}.jpg")
    site = serve("learn", "ladybug", "--images", tmp_path / "photos", "-p", tmp_path / "p")
    task = eventually(lambda: httpx.get(f"{site.url}api/tasks").json()["tasks"])[0]
    state = httpx.get(f"{site.url}api/state").json()
    assert task["boxes"] and state["encoding"]
    answer = {"project": state["project"], "token": "the-first", "image": task["id"], "classes": task["classes"]}
    httpx.post(f"{site.url}api/answers", json=answer).raise_for_status()
    site.process.send_signal(signal.SIGINT)
    assert site.process.wait(30) == 0

    site = serve("learn", "-p", tmp_path / "p")
    eventually(lambda: httpx.get(f"{site.url}api/state").json()["images"] == 24)
    assert httpx.get(f"{site.url}api/state").json()["labelled"] == 1
