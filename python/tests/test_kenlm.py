"""The stand-in, against the real module."""

import copy
import json
import pickle
import subprocess
import sys
from pathlib import Path

import kenlm as real
import pytest

import tallygram
import tallygram.kenlm as kenlm

ODD_LINES = [
    "",
    "  the\triver\r\nis \x0b high \x0c",
    "the\xa0river <unk> zeppelin río",
    "the river </s>",
    "the </s> river\nis </s> </s> his>",
    b"the river \xff is",
]


@pytest.fixture(scope="module")
def theirs(arpa):
    return real.Model(str(arpa))


@pytest.fixture(scope="module", params=["arpa", "native"])
def ours(request):
    return kenlm.Model(request.getfixturevalue(request.param))


@pytest.mark.parametrize("markers", [(), (False, True), (1, 0), (False, False)])
def test_scores_equal_the_real_ones(ours, theirs, unseen, markers):
    for line in unseen + ODD_LINES:
        assert ours.score(line, *markers) == pytest.approx(theirs.score(line, *markers), abs=1e-4)
        expected = [pytest.approx(score, abs=1e-5) for score in theirs.full_scores(line, *markers)]
        assert list(ours.full_scores(line, *markers)) == expected
        assert ours.perplexity(line) == pytest.approx(theirs.perplexity(line), rel=1e-4)


def test_a_written_start_marker_starts_a_sentence(ours):
    written = ours.score("<s> the river </s>", bos=False, eos=False)
    assert written == pytest.approx(ours.score("the river"))


def walk(module, model, start, words):
    state = module.State()
    getattr(model, start)(state)
    for word in words:
        following, again = module.State(), module.State()
        score = model.BaseScore(state, word, following)
        full = model.BaseFullScore(state, word, again)
        assert following == again
        yield from (score, full.log_prob, full.ngram_length, full.oov)
        state = following


@pytest.mark.parametrize("start", ["BeginSentenceWrite", "NullContextWrite"])
def test_word_by_word_scores_equal_the_real_ones(ours, theirs, unseen, start):
    for line in unseen:
        words = [*line.split(), "</s>", "", "<unk>", "two words", "the"]
        expected = list(walk(real, theirs, start, words))
        assert list(walk(kenlm, ours, start, words)) == pytest.approx(expected, abs=1e-5)


def test_the_rest_of_the_interface_matches(theirs, arpa, monkeypatch):
    monkeypatch.chdir(arpa.parent)
    ours = kenlm.LanguageModel(arpa.name.encode(), kenlm.Config())
    assert (ours.path, ours.order, repr(ours)) == (theirs.path, theirs.order, repr(theirs))
    words = ["the", b"the", "zeppelin", "", "<s>", "</s>", "<unk>"]
    assert [word in ours for word in words] == [word in theirs for word in words]
    assert repr(kenlm.FullScoreReturn(-1.5, 2, True)) == repr(real.FullScoreReturn(-1.5, 2, True))
    for name in ["Model", "Config", "State", "FullScoreReturn", "LoadMethod", "ARPALoadComplain"]:
        public = [member for member in dir(getattr(real, name)) if not member.startswith("_")]
        assert all(hasattr(getattr(kenlm, name), member) for member in public)
    for method in kenlm.LoadMethod:
        assert method == getattr(real.LoadMethod, method.name)


def test_states_are_values(ours):
    def after(text):
        state = kenlm.State()
        for word in text.split():
            ours.BaseScore(state, word, state)
        return state

    one, same, other = after("zeppelin the"), after("the"), after("river")
    assert one == same != other
    assert len({one, same, other}) == 2
    assert (one < other) != (other < one)
    copies = [copy.copy(one), copy.deepcopy(one)]
    ours.NullContextWrite(one)
    assert copies == [same, same]
    assert one == kenlm.State() != same


def test_a_state_of_another_model_does_no_harm(ours, tmp_path, seen):
    tallygram.train(["a b c d"], order=4).save(tmp_path / "tiny")
    tiny, state = kenlm.Model(tmp_path / "tiny"), kenlm.State()
    for word in " ".join(seen).split():
        ours.BaseScore(state, word, state)
        assert isinstance(tiny.BaseScore(state, "b", kenlm.State()), float)


def test_a_nul_does_not_cut_the_text_short(ours):
    assert ours.score("the \0 river") == ours.score("the zeppelin river")
    assert "the\0river" not in ours


def test_a_file_that_is_no_model_is_an_os_error(corpus, tmp_path):
    for module in [real, kenlm]:
        for path in [corpus, tmp_path / "absent"]:
            with pytest.raises(OSError, match=path.name):
                module.Model(str(path))


def test_lazy_loading_skips_the_checksum(native, tmp_path):
    content = native.read_bytes()
    (path := tmp_path / "model").write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    config = kenlm.Config()
    with pytest.raises(OSError, match="checksum"):
        kenlm.Model(path, config)
    config.load_method = kenlm.LoadMethod.LAZY
    assert kenlm.Model(path, config).order == 4


class Labelled(kenlm.Model):
    def __init__(self, label, path):
        super().__init__(path)
        self.label = label


def test_models_and_subclasses_pickle(ours):
    plain, labelled = pickle.loads(pickle.dumps([ours, Labelled("news", ours.path)]))
    assert plain.score("the river") == labelled.score("the river") == ours.score("the river")
    assert (plain.path, labelled.label) == (ours.path, "news")


def test_registering_too_late_is_an_error():
    with pytest.raises(RuntimeError, match="imported already"):
        kenlm.register()
    assert sys.modules["kenlm"] is real


def test_pyctcdecode_gives_the_same_transcripts(arpa, native, binary, unseen):
    def decode(*arguments):
        command = [sys.executable, Path(__file__).with_name("decode.py"), *arguments]
        return json.loads(subprocess.check_output(command, input=json.dumps(unseen[:20]).encode()))

    expected = decode("kenlm", arpa)
    assert expected["module"] == "kenlm"
    assert expected["transcripts"] != expected["without_model"]
    for path in [arpa, native, binary]:
        found = decode("tallygram", path)
        assert found["module"] == "tallygram.kenlm"
        assert found["transcripts"] == found["from_pool"] == expected["transcripts"]
        assert found["scores"] == pytest.approx(expected["scores"], abs=1e-3)
