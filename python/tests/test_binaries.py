"""KenLM's binaries and other toolkits' ARPA files, from Python."""

import pickle

import kenlm
import pytest

import tallygram
import tallygram.kenlm


@pytest.fixture(scope="module")
def cases(root):
    return root / "tests" / "cases"


@pytest.mark.parametrize("format", ["kenlm", "kenlm-trie"])
def test_the_real_module_and_ours_agree_on_what_we_write(model, unseen, tmp_path, format):
    model.save(tmp_path / "model.bin", format=format)
    real = kenlm.Model(str(tmp_path / "model.bin"))
    ours = tallygram.kenlm.Model(tmp_path / "model.bin")
    for line in unseen:
        assert real.score(line) == pytest.approx(model.score(line), abs=1e-4)
        for theirs, own in zip(real.full_scores(line), ours.full_scores(line), strict=True):
            assert own == (pytest.approx(theirs[0], abs=1e-5), *theirs[1:])


def test_a_binary_without_words_scores_and_asks_for_them(cases):
    path = cases / "kenlm" / "probing-tight-wordless.klm"
    model = tallygram.load(path)
    arpa = tallygram.load(cases / "arpa" / "clean.arpa")
    assert model.prob("ferry", "the") == pytest.approx(arpa.prob("ferry", "the"))
    assert "ferry" in model
    assert "walrus" not in model
    for call in [model.vocabulary, model.predict, model.sample]:
        with pytest.raises(ValueError, match="words="):
            call()
    named = tallygram.load(path, words=arpa.vocabulary())
    for each in [named, pickle.loads(pickle.dumps(named))]:
        assert sorted(each.vocabulary()) == sorted(arpa.vocabulary())


def test_a_binary_is_pickled_as_its_path_while_that_holds_it(model, seen, tmp_path):
    path = tmp_path / "model.klm"
    model.save(path)
    loaded = tallygram.load(path)
    reference = pickle.dumps(loaded)
    assert len(reference) < 500
    assert pickle.loads(reference).score(seen[0]) == loaded.score(seen[0])
    # The same n-grams and words, with other weights.
    tallygram.train_to_file(seen, path, order=4, smoother="witten-bell")
    with pytest.raises(ValueError, match="has changed"):
        pickle.loads(reference)
    assert pickle.loads(pickle.dumps(loaded)).score(seen[0]) == loaded.score(seen[0])


def test_a_model_is_repaired_restricted_and_respelled(cases, tmp_path):
    broken = cases / "arpa" / "bad-duplicate.arpa"
    with pytest.raises(ValueError, match="repair=True"):
        tallygram.load(broken)
    model = tallygram.load(broken, repair=True)
    assert "repeated 3-gram" in model.notices[0]
    small = model.restrict(["the", "ferry", "walrus"])
    assert sum(prob for _, prob in small.predict("the")) == pytest.approx(1)
    small.save(tmp_path / "small.lm", unk="<UNK>")
    assert "\t<UNK>\t" in (tmp_path / "small.lm").read_text()


def test_saving_warns_of_what_a_binary_cannot_hold(seen, tmp_path):
    with pytest.warns(UserWarning, match="no place for the tokenizer"):
        tallygram.train(seen, lowercase=True).save(tmp_path / "model.klm")
