"""The command reference is generated: run this file to write it again."""

import re
from pathlib import Path

import typer
from support import save_scene

from boxhound.cli import app

DOCS = Path(__file__).parents[1] / "docs"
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


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for seed in range(3):
        save_scene(seed, tmp_path / f"photos/{seed}.jpg")
    exec(re.search(r"```python\n(.*?)```", (DOCS / "python.md").read_text(encoding="utf-8"), re.DOTALL)[1])
    assert "2.jpg" in capsys.readouterr().out and (tmp_path / "garden-labels.json").exists()


if __name__ == "__main__":
    (DOCS / "commands.md").write_text(reference(), encoding="utf-8")
