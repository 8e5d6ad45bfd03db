"""What the crawl's benchmarks share: the tests' stand-in for the web, serving real photos."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from fake_services import Photo
from fake_web import FakeWeb


@contextmanager
def photos_online(folder, finds, latency):
    """`finds(source, words)` names the files in `folder` that a search gives. Commands started inside use it."""
    web = FakeWeb()
    web.latency = latency
    web.photos = lambda source, words: [Photo(Path(name).stem, title=name) for name in finds(source, words)]
    web.image = lambda key: (folder / f"{key}.jpg").read_bytes()
    with TemporaryDirectory() as config:
        own = {"CONTACT": "benchmark@example.org", "ALLOW_PRIVATE_HOSTS": "1", "FLICKR_KEY": "", "CONFIG": config}
        os.environ.update(web.environment() | {f"BOXHOUND_{name}": value for name, value in own.items()})
        try:
            yield web
        finally:
            web.close()
