"""The docs' code blocks. Commands are run small, in order; those that need a network or a person are only parsed."""

import re
import shlex
from pathlib import Path

import pytest

from corpora.files import data_folder

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SMALL = {
    "sim.selfplay": "--games 3",
    "sim.evaluate": "",
    "sim.compare": "",
    "sim.audit": "--games 2 --cases 2",
    "sim.report": "",
    "sim.replay --gif": "--turns 1 --fps 2 --scale 0.5",
    "sim.lab write": "",
    "corpora stats": "",
    "corpora export": "",
    "train.dialogue": "--steps 1 --scripted-games 2 --validation-games 1 --no-people",
    "train.rl": "--rollouts 1 --games 3 --evaluation-games 1 --no-people",
}


def commands(page):
    lines = page.read_text(encoding="utf-8").replace("\\\n", " ").splitlines()
    found = (re.match(r"\s*(?:python|torchrun .*?) -m (.*)", line) for line in lines)
    return [shlex.split(match[1], comments=True) for match in found if match]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_code_and_links_work(page, run, parsed, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\(([\w./-]+\.(?:md|py|gif|png))[#)]", re.sub("`[^`\n]*`", "", text)):
        assert (page.parent / target).exists()
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, {})
    for module, *words in commands(page):
        kind = next((kind for kind in SMALL if set(kind.split()) <= {module, *words}), None)
        arguments = [word.replace("$COMMONGROUND_DATA", str(data_folder())) for word in words]
        if kind and "--scenarios" in words:  # reading the authors' 2,000 is slow, and tested apart
            del arguments[words.index("--scenarios") : words.index("--scenarios") + 2]
        if kind and not any(str(data_folder()) in argument for argument in arguments):
            assert run(module, *arguments, *SMALL[kind].split())
        else:
            assert parsed(module, *arguments)
