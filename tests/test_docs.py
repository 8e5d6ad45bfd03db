"""The docs are checked and their examples run. Run this file to write the command reference again."""

import json
import re
import shlex
import shutil
from pathlib import Path

import cv2
import pytest
import typer
from PIL import Image
from support import save_scene
from typer.testing import CliRunner
from uses.drawings import save_landscapes, save_patterns

from boxhound.cli import app
from boxhound.files import user_cache

DOCS = Path(__file__).parents[1] / "docs"
PAGES = [DOCS.with_name("README.md"), *sorted(DOCS.glob("*.md"))]
SHARED = {"project", "models"}


def reference():
    def table(parameters):
        rows = []
        for each in parameters:
            words = (
                each.opts + each.secondary_opts
                if each.param_type_name == "option"
                else [(each.metavar or each.name).upper()]
            )
            default = "" if each.default is None or each.default in ("", True, False) else f" [default: {each.default}]"
            rows.append(f"| {', '.join(f'`{word}`' for word in words)} | {' '.join(each.help.split())}{default} |\n")
        return "\n| | |\n|---|---|\n" + "".join(rows) if rows else ""

    def section(name, command):
        own = f"\n## {name}\n\n{command.help}\n" + table(each for each in command.params if each.name not in SHARED)
        return own + "".join(
            section(f"{name} {inner}", each) for inner, each in getattr(command, "commands", {}).items()
        )

    root = typer.main.get_command(app)
    head = "# Commands\n\nResults go to stdout or `-o`, and progress to stderr. These may stand before any command:\n"
    return head + table(root.params) + "".join(section(*item) for item in root.commands.items())


def test_the_command_reference_is_current():
    assert (DOCS / "commands.md").read_text(encoding="utf-8") == reference()


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("boxhound "))
    return [shlex.split(line, comments=True)[1:] for line in lines]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere_and_commands_parse(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings]
    for words in commands(page):
        command, rest = typer.main.get_command(app), words[2:] if words[0] == "-p" else words
        while hasattr(command, "commands"):
            command, rest = command.commands[rest[0]], rest[1:]
        command.make_context("boxhound", rest)


@pytest.fixture
def sandbox(project, scenes, truth, wordnet, monkeypatch):
    """A project with every file that the examples name."""
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("BOXHOUND_CACHE", str(user_cache()))
    monkeypatch.setenv("HOME", str(project.folder))
    for folder in ("photos", "traps", "new-roads", "my-checks"):
        save_scene(100, Path(folder, "1.jpg"))
    save_scene(101, Path("photo.jpg"))
    Image.new("L", (1, 1), 255).resize((99, 99)).crop((-99, -99, 541, 381)).save("mask.png")
    video = cv2.VideoWriter("clip.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 1, (640, 480))
    video.write(cv2.imread("photo.jpg"))
    video.release()
    coco = json.loads(truth.read_text().replace("ladybug", "pothole"))
    coco["images"], coco["annotations"] = coco["images"][:3], [a for a in coco["annotations"] if a["image_id"] <= 3]
    Path("labels.json").write_text(json.dumps(coco))
    shutil.make_archive("labels", "zip", base_dir="labels.json")
    Path("my-checks.json").write_text("image,label,x1,y1,x2,y2\nmy-checks/1.jpg,pothole,1,1,50,50")
    project.classes.rename("ladybug", "pothole")
    return project


@pytest.mark.parametrize(
    "name", ["README", "collections", "crowd", "detecting", "detector", "formats", "uses", "python"]
)
def test_the_examples_run(name, sandbox, scenes):
    """Those that serve, crawl or need a cluster have tests of their own."""
    (page,) = (each for each in PAGES if each.stem == name)
    if name == "README":
        sandbox.import_labels("labels.json")
    if name in ("uses", "python"):
        save_patterns(Path("data-set"), range(2), ["hoop", "fence", "chessboard"])
        save_landscapes(Path("streets"), range(2))
    for words in commands(page):
        if words[0] not in ("learn", "demo", "serve", "collect") and "--ray" not in words:
            if "--match" in words:
                sandbox.classes.rename("pothole", "part 7")
                Path("labels.json").write_text(Path("labels.json").read_text().replace("pothole", "dog"))
            if "--plot" in words:
                sandbox.classes.rename("part 7", "ladybug")
                shutil.copy(scenes / "annotations.json", "labels.json")
                words[words.index("--budget") + 1] = "2"
            assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0, words
    for code in blocks(page, "python"):
        exec(code, {})


if __name__ == "__main__":
    (DOCS / "commands.md").write_text(reference(), encoding="utf-8")
