import math
import pickle
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest

import tallygram

TOY = ["A A B", "A B"]


@pytest.fixture(scope="module")
def square():
    return tallygram.count(
        TOY, order=2, vocabulary=["A", "B", "C"], closed=True, bos_as_outcome=True
    )


def test_counts_are_looked_up_by_text_or_by_tokens(square):
    assert square["A B"] == square["A", "B"] == square["<s> A"] == square["B </s>"] == 2
    assert ("B A" in square, "A A" in square) == (False, True)
    assert (square.total(), square.total("A")) == (7, 3)
    assert list(square.successors("A").items()) == [("B", 2), ("A", 1)]
    bigrams = {("<s>", "A"): 2, ("A", "A"): 1, ("A", "B"): 2, ("B", "</s>"): 2}
    assert dict(square.entries(2)) == bigrams
    with pytest.raises(ValueError, match="order 3"):
        square["A A B"]


def test_a_string_is_cut_by_the_tokenizer_with_its_spaces():
    counts = tallygram.count(["The hat"], tokenizer="characters", lowercase=True)
    assert counts["TH"] == counts["e "] == counts[" h"] == counts["<s> th"] == 1
    assert counts.estimate(order=2, smoother="mle").prob(" ", "the") == 1


def test_a_table_is_arrays_with_nan_for_an_undefined_row(square):
    table = square.table()
    assert table.tokens == ["<s>", "</s>", "A", "B", "C"]
    assert table.counts[table.contexts.index(("A",))].tolist() == [0, 0, 1, 2, 0]
    np.testing.assert_allclose(table.probs[2], [0, 0, 1 / 3, 2 / 3, 0])
    assert np.isnan(table.probs[4]).all()
    add_one = square.table(smoother="add-alpha").probs
    np.testing.assert_allclose(add_one[[2, 4]], [np.array([1, 1, 2, 3, 1]) / 8, [0.2] * 5])
    assert square.table(tokens="B A").counts.tolist() == [[0, 0], [2, 1]]
    with pytest.raises(ValueError, match="too large"):
        square.table(top=1000)


def test_prob_takes_the_token_and_then_its_context(square):
    model = square.estimate(smoother="mle", precision=64)
    assert model.prob("B", "A") == model.prob("B", ["<s>", "A"]) == pytest.approx(2 / 3)
    assert math.isnan(model.prob("A", "C"))
    assert model.prob("Z", "A") == 0
    with pytest.raises(ValueError, match="not one token"):
        model.prob("A A", "B")


def test_counts_give_the_model_of_their_text_also_through_a_shard(model, seen, unseen, tmp_path):
    tallygram.count(seen, order=4).save(tmp_path / "shard")
    estimated = tallygram.count(tmp_path / "shard").estimate()
    assert estimated.score_batch(unseen) == model.score_batch(unseen)
    assert estimated.discounts == model.discounts
    assert [len(order) for order in model.discounts] == [3] * 4


def test_an_explanation_has_the_factors_and_from_counts_the_arithmetic(model, seen):
    text = "the river is zork"
    explanation = model.explain(text)
    assert explanation.log10_prob == model.score(text)
    zork = explanation.tokens[3]
    assert math.prod(step["factor"] for step in zork["attempts"]) == pytest.approx(zork["prob"])

    top = tallygram.count(seen, order=4).explain(text).tokens[2]["arithmetic"][-1]
    on_paper = (top["count"] - top["discount"] + top["reserve"] * top["lower"]) / top["total"]
    assert on_paper == pytest.approx(model.prob("is", "<s> the river"))


def test_reports_are_well_formed_in_a_notebook_whatever_the_tokens(lines):
    counts = tallygram.count(["<script> a&b $x$"])
    comparison = tallygram.compare(lines[:100], orders=[1, 2])
    for report, shown in [
        (counts.table(), "<script>"),
        (counts.explain("<script>"), "<script>"),
        (comparison, "kneser-ney"),
    ]:
        page = ElementTree.fromstring(f"<div>{report._repr_html_()}</div>")
        assert page.find(".//table") is not None
        assert shown in "".join(page.itertext())
        assert shown in str(report)
    assert pickle.loads(pickle.dumps(comparison)) == list(comparison)


def test_a_running_text_without_markers_is_trained_on_and_scored():
    options = {"markers": False, "running_text": True}
    model = tallygram.train(TOY, order=2, smoother="mle", closed=True, **options)
    assert (model.prob("B"), model.prob("A", "B")) == pytest.approx((0.4, 1))
    assert model.score("B A B") == pytest.approx(math.log10(0.4 * 2 / 3))
    assert model.evaluate(TOY, **options)["tokens"] == 5


def test_subwords_are_shown_and_taken_as_text():
    model = tallygram.train(["\u043c\u044b \u0434\u0430"] * 5, tokenizer="bpe", bpe_size=300)
    [(token, prob)] = model.predict("\u043c\u044b", 1)
    assert token == " \u0434\u0430"
    assert token in model
    assert model.prob(token, "<s> \u043c\u044b") == pytest.approx(prob)


def test_lines_and_files_take_weights(tmp_path):
    log = tmp_path / "log.tsv"
    log.write_text("a b\t3\nb\t0.5\n")
    plain = tmp_path / "plain.txt"
    plain.write_text("a b\n")
    expected = tallygram.count(log, line_weights="last").entries()
    assert (("b",), 3.5) in expected
    for source in [
        Counter({"a b": 3, "b": 0.5}),
        {"a b": 3, "b": 0.5}.items(),
        ["a b", ("a b\nb", 0.5), "a b", (plain, 0.5)],
        [(plain, 3), ("b", np.float32(0.5)), ("c", 0)],
    ]:
        assert tallygram.count(source).entries() == expected
    assert tallygram.count([(plain, 2), plain])["a b"] == 3


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([("a", -1)], "weight"),
        ([("a", math.nan)], "weight"),
        ([("a", 0.5)], "kneser-ney needs whole counts"),
        ([("first.txt", 1), ("second.txt", 2)], "names of files"),
    ],
)
def test_bad_weights_are_refused(source, message):
    with pytest.raises(ValueError, match=message):
        tallygram.train(source)
