"""Time tallygram against the kenlm module, on two files of the same model.

python/.venv/bin/python python/bench.py model.tg model.bin test.txt
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import kenlm

import tallygram
import tallygram.kenlm


def best_times(jobs: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The shortest time of each job. They take turns, so that noise falls on all alike."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def score_lines(model, lines: list[str]) -> list[float]:
    return [model.score(line) for line in lines]


def score_words(module, model, sentences: list[list[str]]) -> float:
    total, state, following = 0.0, module.State(), module.State()
    for words in sentences:
        model.BeginSentenceWrite(state)
        for word in words:
            total += model.BaseScore(state, word, following)
            state, following = following, state
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("native", help="a tallygram model")
    parser.add_argument("kenlm", help="the same model as a KenLM binary or ARPA file")
    parser.add_argument("text", type=Path, help="one document on each line")
    parser.add_argument("--rounds", type=int, default=7, help="times to run each job")
    arguments = parser.parse_args()

    ours, theirs = tallygram.kenlm.Model(arguments.native), kenlm.Model(arguments.kenlm)
    model = ours.tallygram
    lines = [line for line in arguments.text.read_text("utf-8").split("\n") if line.strip()]
    sentences = [[*map(bytes.decode, line.encode().split()), "</s>"] for line in lines]
    tokens = sum(map(len, sentences))
    print(f"{len(lines)} lines, {tokens} tokens, best of {arguments.rounds}")

    times = best_times(
        {
            "kenlm score": lambda: score_lines(theirs, lines),
            "score": lambda: score_lines(ours, lines),
            "score_batch": lambda: model.score_batch(lines),
            "score_batch, 1 thread": lambda: model.score_batch(lines, threads=1),
            "kenlm BaseScore": lambda: score_words(kenlm, theirs, sentences),
            "BaseScore": lambda: score_words(tallygram.kenlm, ours, sentences),
        },
        arguments.rounds,
    )
    for name, seconds in times.items():
        reference = times["kenlm BaseScore" if "BaseScore" in name else "kenlm score"]
        print(f"{name:22}{1e9 * seconds / tokens:8.1f} ns/token{reference / seconds:7.2f}x")

    prefixes = [" ".join(words[: len(words) // 2]) for words in sentences[:10_000]]
    drawn = sum(len(model.tokenize(line)) + 1 for line in model.sample(10_000, seed=0))
    times = best_times(
        {
            "predict": lambda: [model.predict(prefix, 10) for prefix in prefixes],
            "sample": lambda: model.sample(10_000, seed=0),
            "train, lines": lambda: tallygram.train(lines, order=model.order),
            "train, path": lambda: tallygram.train(arguments.text, order=model.order),
        },
        arguments.rounds,
    )
    print(f"{'predict, top 10':22}{1e6 * times.pop('predict') / len(prefixes):8.1f} us/call")
    print(f"{'sample':22}{1e9 * times.pop('sample') / drawn:8.1f} ns/token")
    for name, seconds in times.items():
        print(f"{name:22}{1e9 * seconds / tokens:8.1f} ns/token")

    # KenLM adds a line up in 32 bits, so its own tokens are also added up here, in 64.
    totals = score_lines(ours, lines)
    references = {
        "kenlm score": score_lines(theirs, lines),
        "the sum of kenlm full_scores": [sum(s[0] for s in theirs.full_scores(x)) for x in lines],
    }
    for name, reference in references.items():
        gaps = [abs(a - b) for a, b in zip(totals, reference, strict=True)]
        over = sum(gap > 1e-4 for gap in gaps)
        print(f"against {name}: largest difference {max(gaps):.1e}, {over} lines over 1e-4")


if __name__ == "__main__":
    main()
