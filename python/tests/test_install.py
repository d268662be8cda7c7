"""The package works in an environment that holds nothing else, outside the checkout."""

import subprocess
import sys
import venv

import pytest

import tallygram

SCRIPT = """
import importlib.resources, importlib.util, sys
import tallygram, tallygram.kenlm

assert tallygram.__file__.startswith(sys.prefix)
assert importlib.util.find_spec("numpy") is None
files = {file.name for file in importlib.resources.files(tallygram).iterdir()}
assert {"py.typed", "_native.pyi"} <= files
print(tallygram.train(sys.argv[1]).score("the river"))
print(tallygram.kenlm.Model("model.tg").score("the river"))
"""

SPAWNING = """
import importlib.metadata, multiprocessing
import kenlm

def score(text):
    return kenlm.__name__, kenlm.Model("model.klm").score(text)

if __name__ == "__main__":
    assert "kenlm" in [each.metadata["Name"] for each in importlib.metadata.distributions()]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(*pool.apply(score, ["the river"]))
"""


def check_install(requirement, corpus, folder):
    def run(*command):
        done = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
        return done.stdout

    venv.create(folder / "env", symlinks=True)
    python, program = folder / "env/bin/python", folder / "env/bin/tallygram"
    run(sys.executable, "-m", "pip", "--python", python, "install", requirement)
    run(program, "train", corpus, "-o", "model.tg")
    scores = [float(score) for score in run(python, "-c", SCRIPT, corpus).split()]
    assert scores == [tallygram.train(corpus).score("the river")] * 2

    run(program, "convert", "model.tg", "-o", "model.klm")
    (folder / "spawning.py").write_text(SPAWNING)
    for _ in range(2):
        run(python, "-m", "tallygram.kenlm", "install")
    module, score = run(python, "spawning.py").split()
    assert (module, float(score)) == ("tallygram.kenlm", pytest.approx(scores[0]))
    run(sys.executable, "-m", "pip", "--python", python, "uninstall", "--yes", "kenlm")
    assert not list(folder.glob("env/lib/*/site-packages/kenlm*"))


def test_the_stand_in_does_not_replace_the_real_module():
    command = [sys.executable, "-m", "tallygram.kenlm", "install"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "pip uninstall kenlm" in done.stderr


def test_a_wheel_trains_and_scores(root, corpus, tmp_path):
    build = [sys.executable, "-m", "maturin", "build", "--release", "--locked", "--out", tmp_path]
    subprocess.run(build, cwd=root, check=True)
    (wheel,) = tmp_path.glob("tallygram-*-abi3-*.whl")
    check_install(wheel, corpus, tmp_path)


@pytest.mark.from_git
def test_an_install_from_git_trains_and_scores(root, corpus, tmp_path):
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=root, text=True).strip()
    check_install(f"git+{root.as_uri()}@{head}", corpus, tmp_path)
