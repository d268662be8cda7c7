import math

import pytest

import tallygram


@pytest.mark.parametrize("bos", [True, False])
@pytest.mark.parametrize("eos", [True, False])
@pytest.mark.parametrize("copies", [1, 40])
def test_batches_lines_and_tokens_agree(model, unseen, bos, eos, copies):
    texts = [*unseen, "", "two\nlines"]
    scores = [model.score(text, bos=bos, eos=eos) for text in texts]
    assert model.score_batch(iter(texts * copies), bos=bos, eos=eos) == scores * copies
    tokens = [model.token_scores(text, bos=bos, eos=eos) for text in texts]
    assert [sum(score for score, _, _ in line) for line in tokens] == pytest.approx(scores)


def test_a_very_long_line_is_scored_whole(model):
    assert len(model.token_scores("the river " * 50_000)) == 100_001


@pytest.mark.parametrize("copies", [1, 40])
def test_perplexity_covers_the_lines_that_are_not_blank(model, unseen, copies):
    texts = [f"{a}\n \n{b}\n" for a, b in zip(unseen[::2], unseen[1::2], strict=True)]
    expected = [model.evaluate([text])["perplexity"] for text in texts]
    assert model.perplexity_batch(texts * copies) == expected * copies
    assert model.perplexity(texts[0]) == expected[0]
    assert math.isnan(model.perplexity(" \n"))


def test_a_floor_makes_the_figures_of_mle_finite(seen, unseen):
    mle = tallygram.train(seen, smoother="mle")
    assert mle.evaluate(unseen)["perplexity"] == math.inf
    assert mle.evaluate(unseen, floor=1e-10)["perplexity"] < 1e10


def test_predictions_are_a_ranked_distribution(model):
    everything = model.predict("the river", 10**6)
    probabilities = [probability for _, probability in everything]
    assert sum(probabilities) == pytest.approx(1, abs=1e-5)
    assert probabilities == sorted(probabilities, reverse=True)
    assert {token for token, _ in everything} == {*model.vocabulary(), "</s>", "<unk>"}
    assert model.predict("the river") == everything[:10]
    completions = [pair for pair in everything if pair[0].startswith("r")]
    assert model.predict("the river r", 3, complete=True) == completions[:3]


def test_a_seed_fixes_the_sample(model):
    assert model.sample(20, seed=1) == model.sample(20, seed=1) != model.sample(20, seed=2)
    assert model.sample(20) != model.sample(20)


def test_sampling_follows_its_settings(model):
    likeliest = model.predict("the", 1)[0][0]
    for settings in [{"top_k": 1}, {"top_p": 1e-9}, {"temperature": 1e-3}]:
        assert set(model.sample(9, seed=0, prompt="the", max_tokens=1, **settings)) == {
            f"the {likeliest}"
        }
    tiny = tallygram.train(["a"], smoother="add-alpha")
    assert "<unk>" in " ".join(tiny.sample(50, seed=0))
    assert "<unk>" not in " ".join(tiny.sample(50, seed=0, exclude_unk=True))


@pytest.mark.parametrize("precision", [32, 64])
def test_files_keep_the_model(seen, unseen, tmp_path, precision):
    model = tallygram.train(seen, precision=precision, lowercase=True)
    scores = model.score_batch(unseen)
    model.save(tmp_path / "fast")
    model.save(tmp_path / "small", compact=True)
    model.save(tmp_path / "model.arpa.gz")
    for lazy in [False, True]:
        loaded = tallygram.load(tmp_path / "fast", lazy=lazy)
        assert (loaded.precision, loaded.method) == (precision, model.method)
        assert loaded.score_batch(map(str.upper, unseen)) == scores
    from_arpa = tallygram.load(tmp_path / "model.arpa.gz")
    assert from_arpa.score_batch(unseen) == pytest.approx(scores, abs=1e-4)
    assert tallygram.load(tmp_path / "small").score_batch(unseen) == pytest.approx(scores, rel=0.02)
    assert (tmp_path / "small").stat().st_size < (tmp_path / "fast").stat().st_size


def test_pruning_shrinks_a_model(model):
    half = sum(model.ngrams) // 2
    assert sum(model.prune(keep=half).ngrams) == half
    assert model.ngrams[0] < sum(model.prune(threshold=1e-4).ngrams) < sum(model.ngrams)


def test_mixing_weighs_models_of_either_precision():
    rain = tallygram.train(["rain"], order=1, smoother="witten-bell")
    sun = tallygram.train(["sun"], order=1, smoother="witten-bell", precision=64)
    mixed = tallygram.mix([rain, sun], [0.8, 0.2])
    chances, alone = dict(mixed.predict()), dict(rain.predict())["rain"]
    assert [chances["rain"], chances["sun"]] == pytest.approx([0.8 * alone, 0.2 * alone])
    assert mixed.precision == 64
    tuned = dict(tallygram.mix([rain, sun], tune=["rain", "sun", "sun", "sun"]).predict())
    assert tuned["sun"] / tuned["rain"] == pytest.approx(3, rel=0.02)


def test_a_character_model_knows_every_token_of_its_training_text():
    text = "def f():\r\n    return 1\n"
    model = tallygram.train([text], tokenizer="characters")
    unknown = [unknown for _, _, unknown in model.token_scores(text, eos=False)]
    assert unknown == [False] * len(model.tokenize(text))


def test_unknown_words_win_no_ranking_but_keep_their_conventional_score(seen, unseen):
    model = tallygram.train(seen, min_count=2)
    gibberish = "xqzv wkrt plmz vvqa zzkt"
    ranks = model.perplexity_batch(unseen * 20)
    assert sum(rank < model.perplexity(gibberish) for rank in ranks) > 0.9 * len(ranks)
    assert model.score(gibberish) == model.score("<unk> " * 5)
    assert model.evaluate([gibberish])["perplexity"] == model.perplexity("<unk> " * 5)


def test_a_lower_casing_model_knows_a_word_in_any_case():
    model = tallygram.train(["The river"], lowercase=True)
    assert ["THE" in model, "</s>" in model, "sea" in model] == [True, False, False]
