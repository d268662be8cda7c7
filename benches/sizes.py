#!/usr/bin/env python3
"""Perplexity against size: lmplz with count cut-offs, beside tallygram at the same size.

usage: sizes.py TRAIN TEST ORDER [CUT-OFFS...]     (each such as 0,0,1; 0 is the whole model)

KenLM's `query` scores every ARPA file. KENLM_BIN names the folder of its programs, and
`tallygram` must be on the path.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

KENLM = Path(os.environ["KENLM_BIN"])


def perplexities(model: Path, test: str) -> str:
    """With unknown words, and without."""
    with Path(test).open("rb") as text:
        query = [KENLM / "query", "-v", "summary", model]
        report = subprocess.run(query, stdin=text, capture_output=True, text=True, check=True)
    figures = re.findall(r"Perplexity \w+ OOVs:\s+(\S+)", report.stdout)
    return " / ".join(f"{float(figure):.2f}" for figure in figures)


def ngrams(model: Path) -> int:
    with model.open("rb") as arpa:
        return sum(map(int, re.findall(rb"^ngram \d+=(\d+)", arpa.read(4096), re.MULTILINE)))


def row(train: str, test: str, order: str, cut_offs: str, model: Path) -> list[str]:
    lmplz = [KENLM / "lmplz", "-o", order, "-S", "2G", "-T", model.parent, "--discount_fallback"]
    files = ["--text", train, "--arpa", model]
    subprocess.run(
        [*lmplz, *files, "--prune", *cut_offs.split(",")], capture_output=True, check=True
    )
    size = ngrams(model)
    cells = [cut_offs, f"{size:,}", perplexities(model, test)]
    for smoother, keep in [("kneser-ney", size), ("fitted", size), ("fitted", size // 2)]:
        options = ["--order", order, "--smoother", smoother, "--keep", str(keep), "-o", model]
        trained = subprocess.run(["tallygram", "train", train, *options], capture_output=True)
        # Half the size can be less than the unigrams.
        cells.append(perplexities(model, test) if trained.returncode == 0 else "")
    return cells


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    train, test, order, *all_cut_offs = sys.argv[1:]
    print("| `--prune` | N-grams | lmplz | `kneser-ney` | `fitted` | `fitted`, half the size |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for cut_offs in all_cut_offs or ["0", "0,0,1", "0,1", "0,3"]:
            cells = row(train, test, order, cut_offs, Path(folder) / "model.arpa")
            print("|", " | ".join(cells), "|", flush=True)
