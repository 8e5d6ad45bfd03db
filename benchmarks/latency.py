"""The live loop in Chromium, on the largest pool: how soon the next image shows, and how soon the model follows."""

import json
import re
import shutil
import signal
import subprocess
import time

import httpx
import numpy as np
from common import BOXHOUND, arguments, boxhound, fresh_project, peak_gigabytes
from playwright.sync_api import sync_playwright

# Milliseconds from the key to the first frame painted with another image, and the clock at the key.
ANSWER = """async () => {
    const shown = () => document.querySelector(".frame img"), frame = () => new Promise(requestAnimationFrame);
    const before = shown(), start = performance.now(), clock = Date.now() / 1000;
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
    do await frame(); while (!shown()?.complete || shown() === before);
    await frame();
    return [performance.now() - start, clock];
}"""


def report(what, values, unit):
    middle, high = np.percentile(values, [50, 95])
    print(f"{what:58} median {middle:.0f} {unit}, 95% {high:.0f} {unit}, worst {max(values):.0f} {unit}")


def drive(url, answers, started):
    with sync_playwright() as playwright, httpx.Client(base_url=url, timeout=120) as client:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(url)
        page.wait_for_selector(".frame img", timeout=120_000)
        print(f"From the command to the first image: {time.perf_counter() - started:.1f} s")
        retrained = []
        for _ in range(answers):
            time.sleep(1)
            model = client.get("api/state").json()["model"]
            clock = page.evaluate(ANSWER)[1]
            while client.get("api/state").json()["model"] == model:
                time.sleep(0.02)
            retrained.append(1000 * (time.time() - clock))
        report("Key to retrained model and re-ranked pool", retrained, "ms")

        shown = []
        for _ in range(answers):  # faster than training, so it is always under way
            shown.append(page.evaluate(ANSWER)[0])
            time.sleep(0.25)
        report("Key to next image, at four answers a second", shown, "ms")
        for path in ("api/review", "api/progress", "api/export"):
            print(f"GET {path}: {client.get(path).raise_for_status().elapsed.total_seconds():.2f} s")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--set", default="voc")
    parser.add_argument("--name", default="dog")
    parser.add_argument("--labelled", type=int, default=100)
    parser.add_argument("--answers", type=int, default=20)
    args = parser.parse_args()
    with fresh_project(args, args.set, [args.name]) as project:
        simulate = ["simulate", "--truth", args.data / args.set / "pool.json", "--budget"]
        boxhound(project, *simulate, args.labelled - args.answers, "--batch", 10)
        seconds = json.loads(boxhound(project, *simulate, args.labelled, "--json"))["seconds"]
        report("Answer to retrained model and re-ranked pool, no browser", 1000 * np.array(seconds), "ms")

        started, command = time.perf_counter(), [*BOXHOUND, "-p", project, "serve", "--no-browser", "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                drive(re.search(r"http\S+", server.stdout.readline())[0], args.answers, started)
            finally:
                server.send_signal(signal.SIGINT)
            peak = peak_gigabytes(server)
        print(f"The server's peak memory, mapped features included: {peak:.2f} GB")
