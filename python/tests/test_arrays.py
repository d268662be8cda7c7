"""Token ids, NumPy arrays and Arrow columns."""

import array
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sentencepiece

import tallygram

END = 500


@pytest.fixture(scope="module")
def documents():
    rng = np.random.default_rng(1)
    return [(rng.zipf(1.5, rng.integers(1, 30)) % 200 * 2).tolist() for _ in range(3000)]


@pytest.fixture(scope="module")
def flat(documents):
    return np.array([token for document in documents for token in [*document, END]], np.uint16)


@pytest.fixture(scope="module")
def numbered(flat):
    return tallygram.train(flat, separator=END)


def spelled(document):
    return " ".join(map(str, document))


def test_every_form_of_ids_gives_the_model_of_their_spellings(documents, flat, numbered):
    texts = list(map(spelled, documents))
    expected = tallygram.train(texts, plain_text=True).score_batch(texts)
    sources = [
        documents,
        map(tuple, documents),
        (np.array(document, ">i8") for document in documents),
        (array.array("I", document) for document in documents),
        [(document, 1) for document in documents],
        flat.tolist(),
        np.repeat(flat, 2)[::2],
        [flat],
        pd.Series(flat),
        pa.array(documents),
        pl.Series(documents),
    ]
    for source in sources:
        model = tallygram.train(source, separator=END)
        assert model.score_batch(documents) == pytest.approx(expected)
    assert numbered.evaluate(flat) == numbered.evaluate(documents)
    assert tallygram.count(np.array([[1, 2], [1, 2]]))["1 2"] == 2


def test_scores_predictions_and_samples_are_by_ids(numbered, documents):
    document = [*documents[0], 7]
    text = spelled(document)
    assert numbered.token_scores(np.array(document)) == numbered.token_scores(text)
    assert numbered.score([*document, END]) == pytest.approx(numbered.score(text))
    assert numbered.perplexity(document) == pytest.approx(numbered.perplexity(text))
    assert numbered.prob(4, [2, 2]) == numbered.prob("4", "2 2")
    probs = numbered.distribution([2])
    assert [token for token, _ in numbered.predict([2], 5)] == np.argsort(-probs)[:5].tolist()
    lines = numbered.sample(20, seed=1, prompt=[4])
    assert all(line[0] == 4 and all(token % 2 == 0 for token in line) for line in lines)
    assert isinstance(numbered.sample(seed=1)[0], list)


def test_a_distribution_is_indexed_by_ids_and_sums_to_one(numbered, documents):
    contexts = [document[:cut] for document in documents[:1500] for cut in (0, 1, 4)]
    model = pickle.loads(pickle.dumps(numbered))
    rows = model.distribution_batch(contexts, size=512)
    assert (rows.shape, rows.dtype) == ((4500, 512), np.float32)
    assert rows.sum(axis=1) == pytest.approx(1, abs=1e-5)
    for context, row in zip(contexts[:60], rows, strict=False):
        assert (model.distribution(np.array(context, int), size=512) == row).all()
        for token in [2, END]:
            score = model.token_scores([*context, token])[len(context)][0]
            assert row[token] == pytest.approx(10**score, rel=1e-5)
    assert model.distribution([2], bos=False)[4] == pytest.approx(model.prob(4, [2]), rel=1e-5)
    assert model.distribution_batch([]).shape == (0, END + 1)


def test_a_subword_model_has_its_tokenizers_ids(root, seen):
    path = root / "tests/cases/sentencepiece/unigram.model"
    google = sentencepiece.SentencePieceProcessor(model_file=str(path))
    model = tallygram.train(seen, tokenizer=path)
    assert model.token_scores(google.encode(seen[0])) == model.token_scores(seen[0])
    probs = model.distribution(google.encode("the train"))
    # Characters that the tokenizer lacks are tokens of the model, but have no id.
    others = [token for token in model.vocabulary() if google[token] == google.unk_id()]
    rest = sum(model.prob(token, ["<s>", *model.tokenize("the train")]) for token in others)
    assert (len(probs), probs.sum() + rest) == (len(google), pytest.approx(1, abs=1e-5))
    assert google.id_to_piece(int(probs.argmax())) == model.predict("the train", 1)[0][0]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda model: tallygram.train([[1, -100]]), ValueError, "-100"),
        (lambda model: tallygram.train(np.array([2**40])), ValueError, "token id"),
        (lambda model: tallygram.train([np.array([1.5])]), TypeError, "token ids"),
        (lambda model: tallygram.train([[1], "a"]), TypeError, "each as token ids"),
        (lambda model: tallygram.train([[1]], lowercase=True), ValueError, "cut already"),
        (lambda model: tallygram.train(["a"]).evaluate([[1]]), TypeError, "not trained on"),
        (lambda model: model.score(pa.scalar("a b")), TypeError, "StringScalar"),
        (lambda model: model.score_batch(pd.DataFrame({"a": ["b"]})), TypeError, "one column"),
        (lambda model: model.distribution([], size=3), ValueError, "at least 501"),
        (lambda model: model.score_batch(pa.array([1.5])), TypeError, "str"),
    ],
)
def test_bad_ids_are_refused(numbered, call, error, message):
    with pytest.raises(error, match=message):
        call(numbered)


COLUMNS = {
    "string": pa.array,
    "large": lambda texts: pa.array(texts, pa.large_string()),
    "view": lambda texts: pa.array(texts, pa.string_view()),
    "dictionary": lambda texts: pa.array(texts).dictionary_encode(),
    "slice": lambda texts: pa.array(["x", *texts, "y"])[1:-1],
    "chunks": lambda texts: pa.chunked_array([texts[:3], [], texts[3:]], pa.string()),
    "polars": pl.Series,
    "pandas": pd.Series,
    "pandas strings": lambda texts: pd.Series(texts, dtype="string[pyarrow]"),
    "list": list,
}


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("repeats", [1, 20])
def test_a_column_has_the_figures_of_its_strings_and_keeps_its_nulls(model, unseen, kind, repeats):
    texts = ["é", None, *unseen, None] * repeats
    for batch, one in [
        (model.score_batch, model.score),
        (model.perplexity_batch, model.perplexity),
    ]:
        assert batch(COLUMNS[kind](texts)) == [text and one(text) for text in texts]


def test_a_column_of_strings_is_trained_on_as_text(model, seen):
    assert tallygram.train(pa.array([None, *seen]), order=4).ngrams == model.ngrams


def test_a_column_may_be_all_nulls(model):
    assert model.score_batch(pl.Series([None])) == model.score_batch(pa.array([None])) == [None]


def test_invalid_utf8_in_a_column_is_refused(model):
    with pytest.raises(ValueError, match="row 1"):
        model.score_batch(pa.array([b"a", b"\xff"]).view(pa.string()))


def test_no_other_package_is_imported():
    code = (
        "import sys, tallygram; tallygram.train([[1, 2]]).score_batch([[1]]); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pyarrow", "pandas"} & set(modules)
