"""The web-filtering recipe, beside the real sentencepiece, datatrove and kenlm."""

import gzip
import io
import json
import os
import pickle
import random
import re
import subprocess
import sys
import unicodedata
from pathlib import Path

import kenlm
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sentencepiece
from datatrove.utils.perplexity import KenlmModel

import tallygram
import tallygram.spark

ODD = [
    *[
        "1,024.50",
        "2000",
        "0000000",
        "\u0663\u066b\u0665",
        "Café",
        "nai\u0308ve",
        "ÉTÉ",
        "İ",
        "ΟΔΟΣ",
        "ﬁve",
        "½",
    ],
    *[
        "“so”",
        "it\u2019s",
        "—",
        "…",
        "渡し船が出ます。",
        "한국어",
        "\uff21\uff11",
        "🚢",
        "<br>",
        "▁",
    ],
    *["\u00a0", "\u200b", "\u3000", "  ", "....", "¨", "a\tb"],
]

KINDS = {
    "unigram": {},
    "bpe": {"model_type": "bpe"},
    "symbols": {"user_defined_symbols": ["<br>", "the", "ﬁ"], "byte_fallback": True},
    "bpe symbols": {"model_type": "bpe", "user_defined_symbols": ["<br>", "ai", "▁▁"]},
    "spaces kept": {
        "model_type": "bpe",
        "byte_fallback": True,
        "normalization_rule_name": "identity",
        "remove_extra_whitespaces": False,
        "allow_whitespace_only_pieces": True,
    },
    "across words": {"split_by_whitespace": False, "add_dummy_prefix": False},
    "suffix": {"treat_whitespace_as_suffix": True, "normalization_rule_name": "nmt_nfkc_cf"},
}


def odd_lines(lines, seed):
    rng = random.Random(seed)

    def word(own):
        return rng.choice([own, own + rng.choice(ODD), rng.choice(ODD)] + [own] * 6)

    return [" ".join(map(word, line.split())).strip(" ") for line in lines]


def trained(path, lines, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        vocab_size=700,
        character_coverage=0.99,
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())
    return sentencepiece.SentencePieceProcessor(model_file=str(path))


@pytest.mark.parametrize("kind", KINDS)
def test_the_pieces_are_googles(kind, lines, tmp_path):
    google = trained(tmp_path / "sp.model", odd_lines(lines, 1), **KINDS[kind])
    ours = tallygram.train(["a"], tokenizer=tmp_path / "sp.model")
    texts = [text for text in odd_lines(lines, 2) if text]
    # In a long text, rounding settles ties, and the sum of scores starts again.
    for text in [*texts, " ".join(texts), " ".join(texts * 3)]:
        assert ours.tokenize(text) == google.encode(text, out_type=str)


def test_every_character_is_normalised_as_in_datatrove():
    ours = tallygram.train(["a"], tokenizer="characters", normalize="datatrove")
    theirs = KenlmModel("", "")
    # Python's tables are older than ours, and one letter has changed its category since.
    known = (chr(code) for code in range(0x20000) if code != 0x1171E)
    for char in (char for char in known if unicodedata.category(char) not in ("Cn", "Cs")):
        text = f"{char}a{char}1{char}2{char}".lstrip("\ufeff")
        assert "".join(ours.tokenize(text)) == theirs.normalize(text), hex(ord(char))


@pytest.fixture(scope="module")
def documents(lines):
    rng = random.Random(3)
    odd = [*odd_lines(lines, 3), "<s> struck </s> <unk>"]
    return ["\n".join(rng.sample(odd, rng.randint(1, 30))) for _ in range(400)]


@pytest.fixture(scope="module")
def published(lines, tmp_path_factory):
    """A folder with a model as CCNet publishes them, and datatrove's scorer of it."""
    folder = tmp_path_factory.mktemp("published")
    scorer = KenlmModel("", "")
    normal = [scorer.normalize(line) for line in odd_lines(lines, 1)]
    scorer.tokenizer._model = trained(folder / "en.sp.model", normal)
    pieces = map(scorer.tokenizer.tokenize, normal)
    tallygram.train_to_file(pieces, folder / "en.arpa.bin", order=5, format="kenlm")
    scorer._model = kenlm.Model(str(folder / "en.arpa.bin"))
    return folder, scorer


def test_perplexities_are_datatroves_also_after_pickling_and_on_spark(published, documents, spark):
    folder, scorer = published
    expected = pytest.approx(list(map(scorer.get_perplexity, documents)), abs=0.06)
    options = {"tokenizer": folder / "en.sp.model", "normalize": "datatrove"}
    model = tallygram.load(folder / "en.arpa.bin", **options)
    assert model.perplexity_batch(documents) == expected
    assert pickle.loads(pickle.dumps(model)).perplexity_batch(documents) == expected
    frame = spark.createDataFrame([(text,) for text in documents], "text string")
    scored = tallygram.spark.with_perplexity(frame, "text", folder / "en.arpa.bin", **options)
    assert [row.perplexity for row in scored.collect()] == expected


def test_a_string_is_one_document_to_a_normaliser(documents):
    model = tallygram.train(documents, normalize="ccnet")
    assert model.evaluate(documents)["lines"] == len(documents)
    joined = tallygram.train([text.replace("\n", "") for text in documents], normalize="ccnet")
    assert model.ngrams == joined.ngrams


def test_the_commands_of_the_manual_filter_a_folder(root, published, documents, tmp_path):
    folder, scorer = published
    for name in ["en.sp.model", "en.arpa.bin"]:
        (tmp_path / name).symlink_to(folder / name)
    (tmp_path / "domain.txt").write_text("the ferry is late .\nthe river is high .\n")
    (tmp_path / "shards").mkdir()
    records = [json.dumps({"text": text}) + "\n" for text in documents[:200]]
    (tmp_path / "shards/0.jsonl.gz").write_bytes(gzip.compress("".join(records).encode()))
    pq.write_table(pa.table({"text": documents[200:]}), tmp_path / "shards/1.parquet")
    blocks = re.findall(r"```sh\n(.*?)```", (root / "docs/filtering.md").read_text(), re.DOTALL)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["sh", "-ec", "".join(blocks)], cwd=tmp_path, env={"PATH": path}, check=True)

    with gzip.open(tmp_path / "best/0.jsonl.gz") as file:
        kept = [*map(json.loads, file), *pq.read_table(tmp_path / "best/1.parquet").to_pylist()]
    best = sorted(map(scorer.get_perplexity, documents))[:120]
    assert sorted(record["perplexity"] for record in kept) == pytest.approx(best, abs=0.06)
