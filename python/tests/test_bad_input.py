import errno
import math
import os
from functools import partial

import pytest

import tallygram
import tallygram.kenlm


def unread():
    pytest.fail("the source was read before the arguments were checked")
    yield


def test_a_missing_file_is_file_not_found(model, tmp_path):
    for call in [tallygram.load, tallygram.train, tallygram.compare, model.evaluate, model.save]:
        with pytest.raises(FileNotFoundError, match=r"cannot .*absent.*check the path") as caught:
            call(tmp_path / "absent" / "file")
        assert caught.value.errno == errno.ENOENT


def test_a_file_of_the_wrong_kind_is_named(corpus, native, tmp_path):
    (tmp_path / "cut.tg").write_bytes(native.read_bytes()[:-100])
    with pytest.raises(ValueError, match=r"cut\.tg.*damaged"):
        tallygram.load(tmp_path / "cut.tg")
    with pytest.raises(ValueError, match=r"sample\.txt"):
        tallygram.load(corpus)
    with pytest.raises(ValueError, match="not text"):
        tallygram.train(native)
    with pytest.raises(IsADirectoryError):
        tallygram.load(tmp_path)
    with pytest.raises(ValueError, match=r"cut\.tg.*not text"):
        tallygram.train(tmp_path)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"order": 0}, ValueError, "order"),
        ({"order": -1}, ValueError, "order"),
        ({"order": "3"}, TypeError, "order"),
        ({"oder": 3}, TypeError, "oder"),
        ({"smoother": "good"}, ValueError, "use kneser-ney"),
        ({"alpha": 1}, ValueError, "alpha"),
        ({"smoother": "add-alpha", "alpha": math.nan}, ValueError, "alpha"),
        ({"smoother": "add-alpha", "alpha": 1, "tune": ["a"]}, ValueError, "tune"),
        ({"smoother": "interpolated", "weights": [0.1, 0.2]}, ValueError, "weights"),
        ({"tokenizer": "bpe", "bpe_size": 3}, ValueError, "BPE size"),
        ({"encoding": "klingon"}, ValueError, "klingon"),
        ({"discounts": [1, 2]}, ValueError, "discounts"),
        ({"prune": [0, 2, 1]}, ValueError, "threshold"),
        ({"precision": 16}, ValueError, "32 or 64"),
        ({"tokenizer": "morse"}, ValueError, "tokenizer"),
        ({"bpe_size": 300}, ValueError, "bpe"),
        ({"memory": 5}, ValueError, "memory"),
        ({"threads": 0}, ValueError, "threads"),
        ({"smoother": "mle"}, ValueError, "ARPA"),
        ({"compact": True}, ValueError, "ARPA has no compact form"),
    ],
)
def test_bad_options_fail_before_any_counting(tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        tallygram.train_to_file(unread(), tmp_path / "model.arpa", **{"order": 3, **options})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda _: tallygram.train(["", " "]), ValueError, "empty"),
        (lambda _: tallygram.train([["a", "b"]]), TypeError, "a str, a path"),
        (lambda _: tallygram.train(3), TypeError, "iterable"),
        (lambda _: tallygram.train(str(1 / n) for n in (1, 0)), ZeroDivisionError, "zero"),
        (lambda _: tallygram.train(["a"], smoother="mle").predict("b"), ValueError, "no distr"),
        (lambda _: tallygram.mix([]), ValueError, "models"),
        (lambda model: tallygram.mix([model, model], [1, 1]), ValueError, "weights"),
        (lambda model: model.score("\ud800"), UnicodeEncodeError, "surrogate"),
        (lambda model: model.score_batch("one line"), TypeError, "not one str"),
        (lambda model: model.score_batch(["a", 1.5]), TypeError, "str"),
        (lambda model: model.evaluate([]), ValueError, "empty"),
        (lambda model: model.sample(temperature=0), ValueError, "temperature"),
        (lambda model: model.prune(), ValueError, "keep or threshold"),
    ],
)
def test_bad_arguments_raise_ordinary_exceptions(model, call, error, message):
    with pytest.raises(error, match=message):
        call(model)


def test_file_names_in_a_list_are_not_taken_for_text(corpus):
    for names in [[str(corpus)], [str(corpus), "misspelt"], ["a.txt"], [corpus, "b.txt.gz"]]:
        with pytest.raises(ValueError, match=r"pathlib\.Path"):
            tallygram.train(iter(names))
    assert tallygram.train(str(corpus)).ngrams == tallygram.train([corpus]).ngrams
    assert tallygram.train(["a.txt"], plain_text=True).vocabulary() == ["a.txt"]


def test_lines_that_are_not_prose_are_refused_with_the_keyword_that_reads_them(model):
    records = ['{"text": "a b"}', '{"text": "c"}']
    for call in [tallygram.train, tallygram.compare, model.evaluate]:
        with pytest.raises(ValueError, match=r"JSON Lines.*field=.*plain_text=True"):
            call(records)
    with pytest.raises(ValueError, match=r"line 1.*JSON"):
        tallygram.train(["a b"], field="text")
    with pytest.raises(ValueError, match="tokenizer characters"):
        tallygram.train(["今天的河水很高。", "火车又晚点了。"])
    with pytest.raises(ValueError, match="letter case"):
        tallygram.train(["a b"], vocabulary=["A", "B"])


@pytest.mark.parametrize("write", [tallygram.train_to_file, tallygram.count])
def test_a_text_that_the_call_reads_is_never_overwritten(write, tmp_path):
    (corpus := tmp_path / "corpus.txt").write_text("a b\n")
    with corpus.open() as named, os.fdopen(os.open(corpus, os.O_RDONLY)) as numbered:
        for source in [corpus, iter([corpus]), named, numbered]:
            with pytest.raises(ValueError, match="also an input"):
                write(source, corpus, force=True)
    with pytest.raises(ValueError, match="also an input"):
        write(["a"], corpus, vocabulary=corpus, force=True)
    assert corpus.read_text() == "a b\n"


def test_another_kind_of_file_is_replaced_only_by_force(model, tmp_path):
    writers = [model.save, partial(tallygram.train_to_file, ["a"]), partial(tallygram.count, ["a"])]
    for write in writers:
        (notes := tmp_path / "notes").write_text("a b\n")
        with pytest.raises(ValueError, match=r"it is a text.*force=True"):
            write(notes)
        assert notes.read_text() == "a b\n"
        write(notes, force=True)
        write(notes)
        assert notes.read_bytes().startswith(b"\x89tallygram")


def test_a_file_overwritten_in_place_is_named(tmp_path):
    path = tmp_path / "live.tg"
    tallygram.train_to_file((f"{n} {n % 7} {n % 1000}" for n in range(50_000)), path)
    model, stand_in = tallygram.load(path), tallygram.kenlm.Model(path)
    path.write_bytes(b"")
    state = tallygram.kenlm.State()
    base_score = partial(stand_in.BaseScore, state, out_state=state)
    for call in [model.score, model.perplexity, model.predict, model.token_scores, base_score]:
        with pytest.raises(ValueError, match=r"live\.tg.*overwritten"):
            call("1")


def test_a_nul_is_part_of_a_word():
    model = tallygram.train(["BZh a\0b c"])
    assert model.vocabulary() == ["BZh", "a\0b", "c"]
    assert [unknown for _, _, unknown in model.token_scores("a\0b a\0c c")] == [0, 1, 0, 0]
    assert model.score_batch(["a\0b c"]) == [model.score("a\0b c")] != [model.score("a")]
    assert model.evaluate(["BZh a\0b c"])["tokens"] == 4
