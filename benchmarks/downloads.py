"""Download and store a list of URLs from nginx on loopback, beside img2dataset doing the same work.

Both check that each file is an image, hash it, honour X-Robots-Tag, store it unchanged and record the outcome.
"""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from common import BOXHOUND, arguments, boxhound

NGINX = """daemon off; master_process off; pid {work}/nginx.pid; error_log stderr; events {{ worker_connections 1024; }}
http {{ access_log off; log_not_found off; sendfile on; server {{ listen 127.0.0.1:{port}; root {root}; }} }}"""


@contextmanager
def nginx(root, work):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (work / "nginx.conf").write_text(NGINX.format(work=work, port=port, root=root.resolve()))
    with subprocess.Popen(["nginx", "-c", work / "nginx.conf"]) as server:
        time.sleep(0.5)
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def seconds(command, out, count):
    start = time.perf_counter()
    quiet = os.environ | {"NO_ALBUMENTATIONS_UPDATE": "1", "WANDB_MODE": "disabled"}
    subprocess.run([*map(str, command)], check=True, capture_output=True, env=quiet)
    elapsed = time.perf_counter() - start
    assert len(list(out.rglob("*.jpg"))) == count, f"{command[0]} left files out"
    return elapsed


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--peer", required=True, help="the img2dataset command")
    parser.add_argument("--concurrency", type=int, nargs="+", default=[16, 64])
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    names = sorted(path.name for path in (args.data / "voc/pool").glob("*.jpg"))
    with tempfile.TemporaryDirectory() as scratch, nginx(args.data / "voc/pool", work := Path(scratch)) as base:
        (urls := work / "urls.txt").write_text("".join(f"{base}/{name}\n" for name in names))
        for concurrency in args.concurrency:
            times = {}
            for _ in range(args.rounds):
                boxhound(out := Path(tempfile.mkdtemp(dir=work)), "init", "thing")
                ours = [*BOXHOUND, "-p", out, "add", urls, "--download-only", "--allow-private-hosts"]
                times.setdefault("boxhound", []).append(seconds([*ours, "--concurrency", concurrency], out, len(names)))
                for processes in (1, 2):
                    out = Path(tempfile.mkdtemp(dir=work))
                    peer = [args.peer, "--url_list", urls, "--output_folder", out, "--output_format", "files"]
                    peer += ["--resize_mode", "no", "--skip_reencode", "True", "--processes_count", processes]
                    peer += ["--thread_count", concurrency // processes]
                    peer += ["--number_sample_per_shard", len(names) // processes]
                    times.setdefault(f"img2dataset, {processes} processes", []).append(seconds(peer, out, len(names)))
            for name, each in times.items():
                print(
                    f"{concurrency} at once, {name}: median {median(each):.2f} s ({min(each):.2f} to {max(each):.2f})"
                )
