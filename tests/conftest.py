import os
import shutil
import signal
import socket
from urllib.parse import urlsplit

import pytest
from hypothesis import settings
from support import SCENES, Site

from boxhound import Project
from boxhound.workflows.practice import write_practice

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_sessionfinish(session):
    if os.environ.get("CI") and session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped"):
        print("\nA skipped test is a failure under CI.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def only_loopback_and_the_model_hub():
    look_up, connect = socket.getaddrinfo, socket.socket.connect
    allowed = {"127.0.0.1", "::1", "localhost"}
    allowed |= {urlsplit(os.environ[name]).hostname for name in ("HF_ENDPOINT", "HTTPS_PROXY") if name in os.environ}

    def guarded_look_up(host, *rest, **named):
        if host not in allowed and not f".{host}".endswith((".huggingface.co", ".hf.co")):
            pytest.fail(f"A test looked up {host}")
        found = look_up(host, *rest, **named)
        allowed.update(entry[4][0] for entry in found)
        return found

    def guarded_connect(self, address):
        if isinstance(address, tuple) and address[0] not in allowed:
            pytest.fail(f"A test connected to {address[0]}")
        return connect(self, address)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", guarded_look_up)
        patch.setattr(socket.socket, "connect", guarded_connect)
        yield


@pytest.fixture(scope="session")
def encoded(tmp_path_factory):
    """A project folder of practice scenes, run through the real encoders once."""
    with Project.create(tmp_path_factory.mktemp("encoded")) as project:
        project.add(write_practice(project.store, SCENES))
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


@pytest.fixture
def serve():
    """Starts the real command as a process, and stops it after the test."""
    sites = []

    def start(*words, port=0):
        sites.append(Site(words, port))
        return sites[-1]

    yield start
    for site in sites:
        site.kill()
