"""Run by test_kills.py, with a small disk mounted on the first folder named."""

import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from boxhound import Boxes, BoxhoundError, Project

disk, album = map(Path, sys.argv[1:])


def fails_then_works(work, room):
    """With that many bytes left, and then with plenty."""
    with Project(disk / "p") as project:
        before = project.status()
        with suppress(OSError), (disk / "filler").open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(disk).free - room)
        try:
            work(project)
        except (BoxhoundError, OSError) as error:
            assert "space" in str(error), error
        else:
            sys.exit("It did not run out of room.")
        (disk / "filler").unlink()
    with Project(disk / "p") as project:
        after = project.status()
        assert after["answers"] == before["answers"] and after["images"] >= before["images"]
        return work(project), project.status()


Project.create(disk / "p", "cat", features="classic").close()
fails_then_works(lambda project: project.add(album / "in"), 3_000_000)
fails_then_works(lambda project: project.label(album / "in/0.jpg", Boxes()), 0)
fails_then_works(lambda project: project.import_labels(album / "labels.json"), 50_000)
fails_then_works(lambda project: project.export(disk / "out.zip"), 100_000)
report, status = fails_then_works(lambda project: project.export(disk / "out", "voc"), 300_000)
print(json.dumps({"images": status["images"], "labelled": status["labelled"], "exported": report.images}))
