"""Web filtering beside datatrove, and distributions beside tokengrams.

    python benches/web.py TRAIN TEST

Needs the tallygram package, datatrove, kenlm, regex, sentencepiece and tokengrams. It makes a model
as CCNet does, of 50,000 pieces at order 5, and documents of 40 lines each from TEST.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import kenlm
import numpy as np
import sentencepiece
from datatrove.utils.perplexity import KenlmModel
from tokengrams import InMemoryIndex

import tallygram

PIECES = 50_000


def timed(job, runs=3):
    """The median seconds of `job`, and its result."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return sorted(times)[runs // 2], result


def publish(lines, folder):
    """Write en.sp.model and en.arpa.bin, and return datatrove's scorer of them."""
    scorer = KenlmModel("", "")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=map(scorer.normalize, lines[:: max(1, len(lines) // 200_000)]),
        model_prefix=folder / "en.sp",
        vocab_size=PIECES,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    recipe = {"tokenizer": folder / "en.sp.model", "normalize": "datatrove"}
    model = tallygram.train(lines, order=5, plain_text=True, **recipe)
    model.save(folder / "en.tg")
    model.save(folder / "en.arpa.bin", format="kenlm")
    scorer.tokenizer._model = sentencepiece.SentencePieceProcessor(str(folder / "en.sp.model"))
    scorer._model = kenlm.Model(str(folder / "en.arpa.bin"))
    return scorer


def filtering(scorer, lines, folder):
    texts = ["\n".join(lines[start : start + 40]) for start in range(0, len(lines), 40)]
    (folder / "docs.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in texts))
    peer, expected = timed(lambda: [scorer.get_perplexity(text) for text in texts])
    print(f"datatrove: {len(texts)} documents in {peer:.2f} s")
    for model in ["en.arpa.bin --tokenizer en.sp.model --normalize datatrove", "en.tg"]:
        for threads in [1, 2]:
            line = f"filter {model} docs.jsonl --field text --annotate --threads {threads}"
            command = [sys.executable, "-m", "tallygram", *line.split()]
            own, output = timed(
                lambda c=command: subprocess.run(c, cwd=folder, capture_output=True)
            )
            found = [json.loads(record)["perplexity"] for record in output.stdout.splitlines()]
            agreed = np.isclose(found, expected, rtol=1e-3, atol=0.05).mean()
            assert agreed >= 0.999, agreed
            print(f"{line}: {own:.2f} s, {peer / own:.1f}x, {agreed:.2%} agree")


def distributions(pieces, train, test):
    flat = np.array([i for ids in pieces.encode(train, add_eos=True) for i in ids], np.uint16)
    own, model = timed(lambda: tallygram.train(flat, separator=pieces.eos_id(), order=5), 1)
    peer, index = timed(lambda: InMemoryIndex(flat.tolist(), vocab=PIECES), 1)
    print(f"{len(flat)} ids: trained in {own:.1f} s; tokengrams' index takes {peer:.1f} s")
    contexts = [ids[:4] for ids in pieces.encode(test[:2000]) if len(ids) >= 4]
    jobs = {
        "distribution": lambda: [model.distribution(ids, size=PIECES).size for ids in contexts],
        "distribution_batch of 64": lambda: [
            model.distribution_batch(contexts[start : start + 64], size=PIECES).size
            for start in range(0, len(contexts), 64)
        ],
        "tokengrams count_next": lambda: [len(index.count_next(ids)) for ids in contexts],
    }
    for name, job in jobs.items():
        job()
        print(f"{name}: {1e3 * timed(job)[0] / len(contexts):.3f} ms")


def main():
    train, test = (Path(name).read_text().splitlines() for name in sys.argv[1:])
    with TemporaryDirectory() as name:
        scorer = publish(train, Path(name))
        filtering(scorer, [line for line in test if line.strip()] * 3, Path(name))
        distributions(scorer.tokenizer.model, train[:500_000], test)


if __name__ == "__main__":
    main()
