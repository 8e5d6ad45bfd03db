"""Many workers answer at once while the model retrains. Then the server is killed, and their answers are counted.

Each worker takes a task, loads its picture and windows as the page does, and submits, every two seconds.
"""

import asyncio
import json
import random
import re
import subprocess
import time
from collections import defaultdict

import aiohttp
import numpy as np
from common import BOXHOUND, arguments, boxhound, fresh_project, labels_by_name

from boxhound import Boxes, Project
from boxhound.crowd.simulated import make_crowd


class Run:
    def __init__(self, project, truth):
        self.seconds, self.errors, self.acknowledged, self.idle = defaultdict(list), [], set(), 0
        self.store, self.truth = project.store, truth
        self.ids = {each.name: each.id for each in project.classes.all()}
        self.rng = np.random.default_rng(0)

    async def call(self, session, what, method, path, body=None):
        start = time.perf_counter()
        async with session.request(method, path, json=body) as reply:
            content = await reply.read()
        self.seconds[what].append(time.perf_counter() - start)
        if reply.status != 200:
            self.errors.append((what, reply.status, content[:200]))
        return content

    async def work(self, url, invitation, person, pace):
        await asyncio.sleep(random.uniform(0, pace))
        async with aiohttp.ClientSession(f"{url}api/work/") as session:
            joined = await self.call(session, "join", "POST", "join", {"invitation": invitation, "name": person.kind})
            session.headers["Authorization"] = f"Bearer {json.loads(joined)['key']}"
            me = json.loads(await self.call(session, "join", "GET", "me"))
            await self.call(session, "join", "POST", "quiz", {each["id"]: each["definition"] for each in me["classes"]})
            while True:
                due = time.perf_counter() + pace
                if task := json.loads(await self.call(session, "next", "POST", "next")).get("task"):
                    path = f"tasks/{task['token']}"
                    await self.call(session, "picture", "GET", f"{path}/0/picture")
                    await self.call(session, "windows", "GET", f"{path}/0/windows?class_id={task['classes'][0]}")
                self.idle += not task
                await asyncio.sleep(due - time.perf_counter())
                if task and b"saved" in await self.call(session, "submit", "POST", path, self.answer(task, person)):
                    self.acknowledged.add(task["token"])

    def answer(self, task, person):
        """A worker is not told which image it is, so this looks in the project."""
        image, names = self.store.tasks.find(task["token"]).showings[0].image, list(self.ids)
        shown = task["images"][0]["boxes"]
        edges = ("x1", "y1", "x2", "y2")
        labels = [names[task["classes"].index(box["class_id"])] for box in shown]
        both = self.truth[image.name].only(names).boxes, Boxes([[box[key] for key in edges] for box in shown], labels)
        boxes = person.boxes(*(each.scaled(1 / image.width, 1 / image.height) for each in both), names, self.rng)
        boxes = boxes.scaled(image.width, image.height)
        return {
            "boxes": [{"class_id": self.ids[box.label], **dict(zip(edges, box[1:5], strict=True))} for box in boxes]
        }


async def drive(run, server, args):
    url, key = re.search(r"(http\S+/)owner/(\w+)", server.stdout.readline()).groups()
    invitation = server.stdout.readline().split("/")[-1].strip()
    async with aiohttp.ClientSession(f"{url}api/", headers={"Authorization": f"Bearer {key}"}) as owner:

        async def state():
            return await (await owner.get("state")).json()

        while (before := await state())["training"]:
            await asyncio.sleep(0.2)
        crowd = make_crowd(args.workers, 0, run.rng)
        workers = [asyncio.create_task(run.work(url, invitation, person, args.pace)) for person in crowd]
        done, _ = await asyncio.wait(workers, timeout=args.seconds)
        run.errors += [each.exception() for each in done]
        after = await state()
        server.kill()  # with requests under way
        await asyncio.wait(workers)
        for each in workers:
            each.exception()
    print(
        f"Retrained {after['model'] - before['model']} times; {after['labelled'] - before['labelled']} images labelled"
    )


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--set", default="voc")
    parser.add_argument("--classes", nargs="*", default=["person"], help="none means all of the set's")
    parser.add_argument("--workers", type=int, default=100)
    parser.add_argument("--pace", type=float, default=2)
    parser.add_argument("--seconds", type=float, default=60)
    args = parser.parse_args()
    truth = args.data / args.set / "pool.json"
    with fresh_project(args, args.set, args.classes) as folder, Project(folder) as project:
        boxhound(folder, "simulate", "--truth", truth, "--budget", 20, "--batch", 10)  # the owner's own, for checks
        run = Run(project, labels_by_name(truth))
        command = [*BOXHOUND, "-p", folder, "serve", "--share", "--host", "127.0.0.1", "--port", "0", "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                asyncio.run(drive(run, server, args))
            finally:
                server.kill()
        run.seconds["all"] = [each for times in run.seconds.values() for each in times]
        for what, times in run.seconds.items():
            middle, high, top = np.percentile(times, [50, 95, 100]) * 1000
            print(f"{what:8} {len(times):6} requests: median {middle:.0f} ms, 95% {high:.0f} ms, worst {top:.0f} ms")
        print(f"Errors: {len(run.errors)} {run.errors[:3]}. Times that there was no task: {run.idle}")
        with Project(folder) as again:
            kept = sum(again.store.tasks.find(token).submitted for token in run.acknowledged)
        print(f"After the kill, {kept} of {len(run.acknowledged)} acknowledged answers are there.")
