"""From `boxhound learn NAME` to the first image on screen, with every reply from the web 100 ms late."""

import random
import re
import shutil
import signal
import subprocess
import tempfile
import time

from common import BOXHOUND, arguments
from loopback import photos_online
from playwright.sync_api import sync_playwright

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--name", default="sheep")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    folder = args.data / "voc/pool"
    names = sorted(path.name for path in folder.glob("*.jpg"))

    def finds(source, words):
        return random.Random(source + words).sample(names, 200)

    with photos_online(folder, finds, 0.1), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(args.rounds):
            with tempfile.TemporaryDirectory() as project:
                command = [*BOXHOUND, "-p", project, "learn", args.name, "--no-browser", "--port", "0"]
                page, start = browser.new_page(), time.perf_counter()
                with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
                    try:
                        page.goto(re.search(r"http\S+", server.stdout.readline())[0])
                        page.wait_for_selector(".frame img")
                        print(f"{time.perf_counter() - start:.1f} s")
                    finally:
                        server.send_signal(signal.SIGINT)
                page.close()
