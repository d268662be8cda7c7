#!/usr/bin/env python3
"""Time tallygram beside nltk.lm, rustling and IRSTLM, at order 3.

usage: others.py TRAIN TEST

Needs the tallygram package, `pip install nltk rustling` and Debian's irstlm.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import nltk.lm
import rustling.lm
from nltk.lm.preprocessing import padded_everygram_pipeline

import tallygram


def seconds(job: Callable[[], object]) -> float:
    times = []
    while len(times) < 3 and sum(times) < 10:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return sorted(times)[len(times) // 2]


def report(name: str, ours: float, theirs: float) -> None:
    print(
        f"| {name} | {ours:.3f} s | {theirs:.3f} s | {theirs / ours:.1f}\N{MULTIPLICATION SIGN} |",
        flush=True,
    )


def in_python(train: list[str], test: list[str]) -> None:
    """Add-one models. The peers are given their tokens and n-grams ready made."""
    sentences = [line.split() for line in train]
    padded = [["<s>", "<s>", *line.split(), "</s>"] for line in test]
    queries = [(words[at], words[at - 2 : at]) for words in padded for at in range(2, len(words))]

    def ours() -> tallygram.Model:
        return tallygram.train(train, order=3, smoother="add-alpha")

    def with_nltk() -> nltk.lm.Laplace:
        model = nltk.lm.Laplace(3)
        model.fit(*padded_everygram_pipeline(3, sentences))
        return model

    def with_rustling() -> rustling.lm.Laplace:
        model = rustling.lm.Laplace(order=3)
        model.fit(sentences)
        return model

    model = ours()
    for name, fit in (("nltk.lm", with_nltk), ("rustling", with_rustling)):
        report(f"train add-one, {name}", seconds(ours), seconds(fit))
        peer = fit()
        theirs = seconds(lambda peer=peer: [peer.score(word, context) for word, context in queries])
        report(f"score, {name}", seconds(lambda: model.score_batch(test)), theirs)


def in_shell(train: Path, test: Path) -> None:
    """Whole processes. Our side includes starting Python."""
    with tempfile.TemporaryDirectory() as folder:

        def shell(script: str) -> float:
            command = [
                "sh",
                "-c",
                script,
                "sh",
                Path(sys.executable).with_name("tallygram"),
                train,
                test,
            ]
            return seconds(
                lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)
            )

        shell('irstlm add-start-end <"$2" >train; irstlm add-start-end <"$3" >test')
        for name, ours, theirs in (
            (
                "train Witten-Bell",
                'train "$2" --smoother witten-bell -o m.arpa',
                "tlm -tr=train -n=3 -lm=wb -ps=no -o=i.arpa",
            ),
            ("evaluate an ARPA file", 'eval m.arpa "$3"', "compile-lm m.arpa --eval=test"),
            (
                "prune",
                "prune m.arpa --threshold 1e-6 -o p.arpa",
                "prune-lm --threshold=1e-6 m.arpa p.arpa",
            ),
        ):
            report(f"{name}, IRSTLM", shell(f'"$1" {ours}'), shell(f"irstlm {theirs}"))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    paths = [Path(argument).resolve() for argument in sys.argv[1:]]
    print("| Job and peer | tallygram | Peer | Ratio |\n|---|---|---|---|")
    in_python(*(path.read_text("utf-8").splitlines() for path in paths))
    in_shell(*paths)
