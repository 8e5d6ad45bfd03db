import os
import shutil
import signal
from pathlib import Path

import network_guard
import pytest
from fake_services import PATHS
from fake_web import FakeWeb
from hypothesis import settings
from support import SCENES, Site, save_targets

from boxhound import Project
from boxhound.features.words import load_lexicon
from boxhound.workflows.practice import write_practice

WORDNET = Path(os.environ.get("WORDNET", "/usr/share/wordnet"))

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_sessionfinish(session):
    if os.environ.get("CI") and session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped"):
        print("\nA skipped test is a failure under CI.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def strays(tmp_path_factory):
    """The file that lists the outside hosts which a test, or a process that it started, tried to reach."""
    os.environ["STRAYS"] = str(path := tmp_path_factory.mktemp("guard") / "strays")
    os.environ["PYTHONPATH"] = str(Path(network_guard.__file__).parent)
    network_guard.install()
    return path


@pytest.fixture(autouse=True)
def only_loopback_and_the_model_hub(strays, monkeypatch, tmp_path_factory):
    strays.write_text("")
    for name in ("CONTACT", "FLICKR_KEY", "WORDNET", "ALLOW_PRIVATE_HOSTS", "TIMEOUT"):
        monkeypatch.delenv(f"BOXHOUND_{name}", raising=False)
    for name in (*PATHS, "wordnet"):
        monkeypatch.setenv(f"BOXHOUND_{name.upper()}_URL", "http://127.0.0.1:9")  # where nothing listens
    monkeypatch.setenv("BOXHOUND_CONFIG", str(tmp_path_factory.mktemp("config")))
    yield
    assert not strays.read_text()


@pytest.fixture
def web(monkeypatch):
    """A loopback server that stands in for every source."""
    server = FakeWeb()
    given = {"BOXHOUND_CONTACT": "ann@example.org", "BOXHOUND_ALLOW_PRIVATE_HOSTS": "1"}
    for name, value in (server.environment() | given).items():
        monkeypatch.setenv(name, value)
    yield server
    server.close()


@pytest.fixture
def wordnet(monkeypatch):
    if not (WORDNET / "data.noun").exists():
        pytest.skip("WordNet 3.0 is not installed: install wordnet-base, or name its folder in WORDNET")
    monkeypatch.setenv("BOXHOUND_WORDNET", str(WORDNET))
    return WORDNET


@pytest.fixture(scope="session")
def encoded(tmp_path_factory):
    """A project folder of practice scenes, run through the real encoders once."""
    with Project.create(tmp_path_factory.mktemp("encoded")) as project:
        project.add(write_practice(project.store, SCENES))
    load_lexicon()  # or each short-lived server would begin to build it
    return project.folder


@pytest.fixture
def project(encoded, tmp_path):
    with Project(shutil.copytree(encoded, tmp_path / "project")) as copy:
        yield copy


@pytest.fixture
def scenes(project):
    return project.folder / "boxhound-images" / "practice"


@pytest.fixture
def truth(scenes):
    return scenes / "annotations.json"


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """Small images for classic features, in pool/ and test/, with pool.json and test.json."""
    folder = tmp_path_factory.mktemp("shapes")
    save_targets(folder / "pool", range(20))
    save_targets(folder / "test", range(20, 28))
    return folder


@pytest.fixture
def classic(shapes, tmp_path):
    with Project.create(tmp_path / "classic", "target", features="classic") as project:
        project.add(shapes / "pool")
        yield project


@pytest.fixture
def serve():
    """Starts the real command as a process, and stops it after the test."""
    sites = []

    def start(*words, port=0, browser=True):
        sites.append(Site(words, port, browser))
        return sites[-1]

    yield start
    for site in sites:
        site.kill()


@pytest.fixture
def share(serve, project):
    return lambda *words, port=0: serve(
        "serve", "-p", project.folder, "--share", "--host", "127.0.0.1", *words, port=port
    )
