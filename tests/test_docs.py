"""The manual's commands run, its outputs are today's, and its links lead somewhere.

Each page has a scratch folder. Its `sh` blocks run there, and its `python` blocks as one script. A
block whose first line is a comment with a file's name is saved under that name. A `diff` block is
applied to a copy of the package, and an `output` block must be what the commands before it print.
"""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from docs import make_reference
from neura.arch.reader import parse_architecture
from neura.encoding.registers import AddressRegion, Control
from neura.schedule.reader import parse_schedule
from tests.hardware.tools import missing

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def run(folder, *command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(folder)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}{done.stderr}"
    return done.stdout


def patch(folder, diff):
    if not (folder / "neura").exists():
        for name in ("neura", "docs"):
            shutil.copytree(ROOT / name, folder / name)
    head, *lines = diff.splitlines(keepends=True)
    path = folder / head.removeprefix("---").strip()
    old, new = ("".join(x[1:] for x in lines if x[0] in marks) for marks in (" -", " +"))
    text = path.read_text("utf-8") if old else ""
    assert text.count(old) == 1
    path.write_text(text.replace(old, new), "utf-8")


def tools_for(commands):
    """The programs that a block needs beside our own."""
    return ["verilator", "cc"] if "--rtl" in commands else re.findall("^cc\\b", commands)


@pages
def test_the_commands_run(page, tmp_path):
    if page.name == "pytorch.md" and not find_spec("torch"):
        pytest.skip("it needs the torch extra")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "benchmarks").symlink_to(ROOT / "benchmarks")
    printed, script, skipped = "", "", ""
    for language, text in blocks(page):
        if named := re.match(r"(?:#|//) ([\w-]+\.\w+)\n", text):
            (tmp_path / named[1]).write_text(text, "utf-8")
        elif language == "sh" and (lacking := missing(*tools_for(text))):
            printed, skipped = None, lacking
        elif language == "sh":
            # This is the test command, and the environment is there already.
            text = re.sub(r"^\./run (pytest.*)?", "", text, flags=re.MULTILINE)
            printed = run(tmp_path, "bash", "-euo", "pipefail", "-c", text)
        elif language == "output":
            assert printed is None or text in printed
        elif language == "diff":
            patch(tmp_path, text)
        elif language == "python":
            script += text
        elif language == "yaml" and "directives:" in text:
            parse_schedule(text, page.name)
        elif language == "yaml" and "per_cgra_defaults:" in text:
            parse_architecture(text, page.name)
    if script:
        run(tmp_path, sys.executable, "-c", script)
    if skipped:
        pytest.skip(f"one of its blocks {skipped}")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


@pages
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "x", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    assert [
        x.name for x in PAGES[1:] if f"(docs/{x.name})" not in PAGES[0].read_text("utf-8")
    ] == []


def test_the_reference_is_up_to_date():
    written = make_reference.PATH.read_text("utf-8")
    assert written == make_reference.reference(), "run python docs/make_reference.py"
    written = make_reference.HARDWARE.read_text("utf-8")
    assert written == make_reference.hardware(), "run python docs/make_reference.py"


def test_the_register_map_is_the_circuits():
    text = make_reference.HARDWARE.read_text("utf-8")
    assert all(f"| {region.value}, `{region.name}` |" in text for region in AddressRegion)
    rows = re.findall(r"^\| ([\d, ]+) \| (`[A-Z].*?`) \| .", text, re.MULTILINE)
    listed = {
        name.strip("`"): int(index)
        for indices, names in rows
        for index, name in zip(indices.split(", "), names.split(", "))
    }
    assert listed == Control.__members__
