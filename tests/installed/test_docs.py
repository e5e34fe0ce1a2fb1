"""Runs the commands and code of the README and the manual, each page in a folder of its own.

A block marked `needs=...` cannot run here. Its syntax, programs and flags are checked instead.
A block marked `title="NAME"` is a file that the reader is told to save.
"""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import ranvier as snn

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r'(?ms)^```([\w+]*)( needs=\S+)?(?: title="(\S+)")?\n(.*?)^```')
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")

# Each tutorial, with its run and the test accuracy that it promises. tests/embedded checks that of
# deploy.md on the device, so its training is cut short here.
TUTORIALS = {
    "tutorial-events.md": ("runs/nmnist", 0.8),
    "tutorial-sound.md": ("runs/digits", 0.95),
    "tutorial-deep.md": ("runs/fashion", 0.75),
    "deploy.md": None,
}

# Every training is cut to an epoch, or to one more.
SHORT_TRAINING = """#!/usr/bin/env bash
kept=()
while (($#)); do if [[ $1 == --epochs ]]; then shift; else kept+=("$1"); fi; shift; done
if [[ ${kept[*]} == *--resume* ]]; then kept+=(--epochs 2); else kept+=(--epochs 1 --overwrite); fi
exec PROGRAM "${kept[@]}"
"""


def blocks(page, language, runnable=True):
    found = FENCE.findall(page.read_text())
    return [code for kind, needs, _, code in found if kind == language and bool(needs) != runnable]


def pages_with(language, runnable=True):
    chosen = [page for page in PAGES if blocks(page, language, runnable)]
    if runnable and language in ("sh", "python"):
        chosen = [page for page in chosen if page.name not in TUTORIALS]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pytest.mark.parametrize("name", TUTORIALS)
def test_tutorial(name, reference_data, tmp_path, run):
    """From top to bottom, in a folder that has only the data, with the commands of the wheel."""
    if name == "tutorial-deep.md" and not FASHION_MNIST.is_dir():
        assert "SNN_REQUIRE_DATA" not in os.environ, f"{FASHION_MNIST} is absent"
        pytest.skip("Debian's dataset-fashion-mnist is not installed")
    (tmp_path / "nmnist-small").symlink_to(reference_data / "nmnist-small")
    (tmp_path / "fsdd").mkdir()
    run("tar", "xf", reference_data / "fsdd/fsdd.tar.xz", cwd=tmp_path / "fsdd")

    programs = tmp_path / "bin"
    programs.mkdir()
    wheel = Path(sys.executable).parent
    for program in wheel.glob("snn-*"):
        (programs / program.name).symlink_to(program)
    if not TUTORIALS[name]:
        trainer = programs / "snn-train"
        trainer.unlink()
        trainer.write_text(SHORT_TRAINING.replace("PROGRAM", shlex.quote(str(wheel / "snn-train"))))
        trainer.chmod(0o755)
    here = {"cwd": tmp_path, "env": os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}}

    for kind, needs, title, code in FENCE.findall((ROOT / "docs" / name).read_text()):
        if title:
            (tmp_path / title).write_text(code)
        elif kind == "sh" and not needs:
            run("bash", "-euxo", "pipefail", "-c", code, **here)
        elif kind == "python" and not needs:
            run(sys.executable, "-c", code, **here)
    if TUTORIALS[name]:
        folder, accuracy = TUTORIALS[name]
        lines = run(wheel / "snn-sim", f"{folder}/best.h5", "test", "--json", **here).splitlines()
        assert json.loads(lines[-1])["accuracy"] > accuracy


@pytest.fixture(scope="module")
def template(tmp_path_factory, prefix, reference_data, run):
    """The files that the pages take for granted."""
    folder = tmp_path_factory.mktemp("template")
    shutil.copytree(ROOT / "configs", folder / "configs")
    links = {
        "DIR": "nmnist-small",
        "data/nmnist-small": "nmnist-small",
        "clips": "gesture-clips",
        "clip.aedat4": "events/aedat4/davis346_lz4.aedat4",
        "nmnist_srm.yaml": "slayer/configs/nmnist_srm.yaml",
        "network.yaml": "slayer/configs/nmnist_loihi.yaml",
        "nmnist_loihi.net": "slayer/trained/nmnist_loihi.net",
        "gesture.net": "slayer/trained/gesture_loihi.net",
        "cnn.nir": "nir/cnn/cnn_sinabs.nir",
        "braille.nir": "nir/braille/braille_noDelay_bias_zero.nir",
        "touch.npy": "nir/braille/test_sample0_input.npy",
    }
    for name, target in links.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).symlink_to(reference_data / target)
    for name, shape in {"fc1Weights.txt": (512, 2312), "fc2Weights.txt": (10, 512)}.items():
        np.savetxt(folder / name, 2 * np.random.default_rng(0).integers(-3, 5, shape), "%d")
    (folder / "more.yaml").write_text(
        "input: {shape: 12, steps: 50, dt_ms: 0.1}\ndata: {generate: {type: random}}"
    )
    shutil.copy(folder / "configs/demo.yaml", folder / "new_task.yaml")

    programs = folder / "build/bin"
    programs.mkdir(parents=True)
    for name in ("snn-sim", "snn-model", "snn-data"):
        (programs / name).symlink_to(prefix / "bin" / name)
    scripts = {
        "snn-train": SHORT_TRAINING.replace("PROGRAM", shlex.quote(str(prefix / "bin/snn-train"))),
        "camera": "#!/bin/sh\nsnn-data convert clips/1.bs2 camera.csv >&2 && cat camera.csv\n",
    }
    for name, text in scripts.items():
        (programs / name).write_text(text)
        (programs / name).chmod(0o755)
    for name, model in {"demo": "srm", "loihi": "loihi", "lif": "lif"}.items():
        settings = ["--out", f"runs/{name}", "--set", f"neuron={{model: {model}}}"]
        run(programs / "snn-train", "configs/demo.yaml", *settings, cwd=folder)
    run(programs / "snn-sim", "runs/demo/best.h5", "test:0", "--record", "out.h5", cwd=folder)
    return folder


@pages_with("sh")
def test_commands(page, template, tmp_path, run):
    folder = shutil.copytree(template, tmp_path / "page", symlinks=True)
    environment = os.environ | {"PATH": f"{folder}/build/bin:{os.environ['PATH']}"}
    for _, _, title, text in FENCE.findall(page.read_text()):
        if title:
            (folder / title).write_text(text)
    script = "\n".join(blocks(page, "sh"))
    run("bash", "-euxo", "pipefail", "-c", script, cwd=folder, env=environment)


@pages_with("sh", runnable=False)
def test_commands_that_cannot_run_here(page, prefix, run):
    script = "".join(blocks(page, "sh", runnable=False))
    run("bash", "-n", input=script)
    for line in script.replace("\\\n", " ").splitlines():
        launched = re.sub(r"^(mpirun|srun) .*?(?=snn-)", "", line)
        program, *arguments = shlex.split(launched, comments=True) or [""]
        if program.startswith(("scripts/", "bench/")):
            assert os.access(ROOT / program, os.X_OK), line
        elif program.startswith("snn-"):
            topic = arguments[:1] if program in ("snn-data", "snn-model") else []
            usage = run(prefix / "bin" / program, *topic, "--help")
            assert all(word in usage for word in arguments if word.startswith("--")), line


@pages_with("python")
def test_python(page, request, tmp_path, run):
    code = "\n".join(blocks(page, "python"))
    if "out.h5" in code:
        shutil.copy(request.getfixturevalue("template") / "out.h5", tmp_path)
    run(sys.executable, "-c", code, cwd=tmp_path)


@pages_with("cpp")
def test_cpp_with_find_package(page, prefix, tmp_path, run):
    (tmp_path / "CMakeLists.txt").write_text(blocks(ROOT / "docs/cpp.md", "cmake")[0])
    (tmp_path / "configs").symlink_to(prefix / "share/ranvier/configs")
    for code in blocks(page, "cpp"):
        (tmp_path / "main.cpp").write_text(code)
        run("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
        run("cmake", "--build", "build", cwd=tmp_path)
        run(tmp_path / "build/tutorial", cwd=tmp_path)


@pages_with("yaml")
def test_configs(page):
    rest = {"input": "{shape: 32, steps: 10}", "layers": "[{type: dense, size: 4}]"}
    for text in blocks(page, "yaml"):
        missing = [f"{k}: {v}\n" for k, v in rest.items() if not re.search(f"(?m)^{k}:", text)]
        assert snn.Config.from_yaml(text + "".join(missing)).layers


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_command_hides_from_these_tests_and_every_link_leads_somewhere(page):
    prose = FENCE.sub("", page.read_text())
    assert not re.findall(r"(?m)^    (?:snn-|scripts/|bench/|pip |cmake ).*", prose)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_guide_to_extending_quotes_the_source():
    guide = (ROOT / "docs/extending.md").read_text()
    named = "".join(
        path.read_text()
        for name in re.findall(r"`([\w/]+\.[ch]pp)`", guide)
        if (path := ROOT / name).exists()
    )
    quotes = re.findall(r"^```c\+\+\n(.*?)^```", guide, re.DOTALL | re.MULTILINE)
    assert len(quotes) == 4
    assert [quote for quote in quotes if quote not in named] == []
