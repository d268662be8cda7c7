"""Decode noisy logits of the sentences on standard input: decode.py kenlm|tallygram MODEL."""

import json
import multiprocessing
import string
import sys

import numpy as np

import tallygram.kenlm

LABELS = ["", " ", *string.ascii_lowercase]


def noisy_logits(sentence, random):
    letters = [LABELS.index(letter) for letter in sentence if letter in LABELS]
    frames = [label for letter in letters for label in (letter, 0)]
    return random.normal(0, 1.5, (len(frames), len(LABELS))) + 6.5 * np.eye(len(LABELS))[frames]


def main(module, path):
    if module == "tallygram":
        tallygram.kenlm.register()
    import pyctcdecode

    unigrams = None if path.endswith(".arpa") else tallygram.load(path).vocabulary()
    decoder = pyctcdecode.build_ctcdecoder(LABELS, path, unigrams)
    plain, random = pyctcdecode.build_ctcdecoder(LABELS), np.random.default_rng(0)
    logits = [noisy_logits(sentence, random) for sentence in json.load(sys.stdin)]
    best = [decoder.decode_beams(each, beam_width=16)[0] for each in logits]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        from_pool = decoder.decode_batch(pool, logits, beam_width=16)
    report = {
        "module": pyctcdecode.decoder.kenlm.__name__,
        "transcripts": [beam[0] for beam in best],
        "scores": [beam[-1] for beam in best],
        "from_pool": from_pool,
        "without_model": [plain.decode(each, beam_width=1) for each in logits],
    }
    json.dump(report, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
