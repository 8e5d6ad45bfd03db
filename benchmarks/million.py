"""Commands and pages on a project of a million images, of which 100,000 have windows. See grown.py."""

import re
import signal
import subprocess
import time

import httpx
import numpy as np
import psutil
from common import BOXHOUND, arguments, boxhound
from grown import grown, real_pool


def timed(title, work, *values, **named):
    start = time.perf_counter()
    result = work(*values, **named)
    print(f"{title:44} {time.perf_counter() - start:6.2f} s", flush=True)
    return result


def until(check):
    while not (result := check()):
        time.sleep(0.02)
    return result


def drive(client, server, truth, name):
    def get(path):
        return client.get(path).raise_for_status()

    (task,) = timed("the first image to label", until, lambda: get("tasks?count=1").json()["tasks"])
    for path in ("state", "explore", "explore?after=900000", f"images/{task['id']}/similar", "similar?words=a+red+car"):
        timed(f"GET {path.replace(task['id'], 'ID')}", get, path)
    timed("GET images/ID/similar?box=", get, f"images/{task['id']}/similar?box=50&box=50&box=200&box=200")

    def answer(count):
        seconds, memory = [], 0
        for _ in range(count):
            time.sleep(2)  # a quick person
            (task,), state = get("tasks?count=1").json()["tasks"], get("state").json()
            given = truth[int(task["name"].partition("-")[0]) % len(truth) + 1].boxes.of(name)
            boxes = [{"class_id": task["classes"][0], **box._asdict()} for box in given]
            about = {"project": state["project"], "token": task["id"][:32], "image": task["id"]}
            start = time.perf_counter()
            client.post("answers", json=about | {"classes": task["classes"], "boxes": boxes}).raise_for_status()
            until(lambda: get("state").json()["model"] > state["model"])  # noqa: B023 (called at once)
            seconds.append(time.perf_counter() - start)
            memory = max(memory, (info := psutil.Process(server.pid).memory_info()).rss - info.shared)
        print(f"median {np.median(seconds):.2f} s, worst {max(seconds):.2f} s; {memory / 1e9:.1f} GB", flush=True)

    print("Answer to re-ranked pool, while the files are being checked: ", end="")
    answer(10)
    timed("the rest of that check", until, lambda: not time.sleep(1) and not get("state").json()["encoding"])
    print("The same after it, while promising images are encoded: ", end="")
    answer(20)
    for path in ("review", "progress", "crowd", "export?images=false"):
        timed(f"GET {path}", get, path)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--set", default="voc")
    parser.add_argument("--name", default="dog")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--images", type=int, default=100_000)
    args = parser.parse_args()
    real, truth = real_pool(args, args.set)
    with grown(args, real, args.rows, args.images) as project:
        folder, others = project.folder, set(project.classes.names()) - {args.name}
        for name in others:
            project.classes.remove(name)
        try:
            timed("status", boxhound, folder, "status")
            timed("similar IMAGE", boxhound, folder, "similar", min((args.data / args.set / "test").iterdir()))
            timed("similar --words", boxhound, folder, "similar", "--words", "a red car")
            words = [*BOXHOUND, "-p", folder, "serve", "--no-browser", "--port", "0"]
            with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
                try:
                    url = re.search(r"http\S+", timed("serve, until it listens", server.stdout.readline))[0]
                    with httpx.Client(base_url=f"{url}api/", timeout=120) as client:
                        drive(client, server, truth, args.name)
                finally:
                    server.send_signal(signal.SIGINT)
        finally:  # the project is kept for the next run
            project.classes.ensure(dict.fromkeys(others, ""))
            for table in ("boxes", "answer_classes", "answers"):
                project.store.database.run(f"DELETE FROM {table}")
