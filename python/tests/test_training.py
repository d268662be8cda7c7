import gzip
import json
import math
import sqlite3
import subprocess
import sys

import pytest

import tallygram


def command(*arguments):
    program = [sys.executable, "-m", "tallygram", *map(str, arguments)]
    return subprocess.run(program, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_mle_gives_relative_frequencies():
    model = tallygram.train(["a b", "a c", "a b"], order=2, smoother="mle", precision=64)
    # P(a | <s>) = 1, P(b | a) = 2/3 and P(</s> | b) = 1.
    assert model.score("a b") == pytest.approx(math.log10(2 / 3), abs=1e-12)
    assert model.score("b") == -math.inf
    assert math.isnan(model.score("a", bos=False, eos=False))
    assert (model.order, model.precision, model.vocabulary()) == (2, 64, ["a", "b", "c"])


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, ""),
        ({"order": 5, "prune": [0, 0, 1]}, "--order 5 --prune 0,0,1"),
        ({"precision": 64, "discounts": 0.7}, "--precision 64 --discounts 0.7"),
        ({"discounts": [0.5, 1, 1.5]}, "--discounts 0.5,1,1.5"),
        ({"smoother": "katz", "katz_threshold": 3}, "--smoother katz --katz-threshold 3"),
        ({"smoother": "absolute-discount"}, "--smoother absolute-discount"),
        ({"smoother": "witten-bell", "min_count": 2}, "--smoother witten-bell --min-count 2"),
        ({"smoother": "interpolated", "weights": 0.3}, "--smoother interpolated --weights 0.3"),
        ({"smoother": "add-alpha", "alpha": 0.1}, "--smoother add-alpha --alpha 0.1"),
        ({"smoother": "mle", "max_vocabulary": 50}, "--smoother mle --max-vocab 50"),
        ({"tokenizer": "words", "lowercase": True}, "--tokenizer words --lowercase"),
        ({"tokenizer": "bytes", "nfc": True}, "--tokenizer bytes --nfc"),
        ({"tokenizer": "bpe", "bpe_size": 400}, "--tokenizer bpe --bpe-size 400"),
        ({"memory": 2 << 20, "threads": 1}, ""),
    ],
)
def test_options_give_the_file_that_the_command_gives(corpus, lines, tmp_path, options, flags):
    command("train", corpus, "-o", tmp_path / "command", *flags.split())
    tallygram.train(iter(lines), **options).save(tmp_path / "lines")
    tallygram.train_to_file(corpus, tmp_path / "path", **options)
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1


def test_evaluate_and_compare_give_the_figures_of_the_command(model, native, corpus, lines):
    expected = json.loads(command("eval", native, corpus, "--json"))
    assert model.evaluate(corpus) == model.evaluate(lines) == expected
    assert expected.keys() == tallygram.Metrics.__required_keys__
    rows = json.loads(command("compare", corpus, "--orders", "1,2", "--seed", 3, "--json"))
    assert tallygram.compare(lines, orders=[1, 2], seed=3) == rows
    assert rows[0].keys() == tallygram.Outcome.__required_keys__


def test_compare_takes_a_test_text(seen, unseen, model):
    (row,) = (
        r for r in tallygram.compare(seen, unseen, orders=[4]) if r["smoother"] == "kneser-ney"
    )
    assert row["perplexity"] == pytest.approx(model.evaluate(unseen)["perplexity"])


def test_files_shards_and_lines_mix_in_one_source(seen, unseen, model, tmp_path):
    shard, packed = tmp_path / "a.counts", tmp_path / "b.jsonl.gz"
    tallygram.count(seen[:100], shard, order=4)
    tallygram.count([shard, *seen[100:200]], shard)
    records = "\n".join(json.dumps({"body": line}) for line in seen[200:400])
    packed.write_bytes(gzip.compress(records.encode("utf-16-le")))
    source = [shard, packed, "", "\n".join(seen[400:])]
    mixed = tallygram.train(source, field="body", encoding="utf-16le")
    assert mixed.score_batch(unseen) == model.score_batch(unseen)


def test_a_shard_serves_lower_orders_and_keeps_its_tokenizer(seen, unseen, tmp_path):
    tallygram.count(seen, tmp_path / "shard", order=4, tokenizer="characters")
    direct = tallygram.train(seen, order=2, tokenizer="characters")
    from_shard = tallygram.train(tmp_path / "shard", order=2)
    assert from_shard.tokenizer == "characters"
    assert from_shard.score_batch(unseen) == direct.score_batch(unseen)


def test_an_iterable_of_many_megabytes_is_counted_whole(lines):
    model = tallygram.train(iter(["alpha", *lines * 100, "omega"]), order=1, smoother="mle")
    tokens = 100 * sum(len(line.split()) + 1 for line in lines) + 4
    assert model.score("alpha omega", eos=False) == pytest.approx(-2 * math.log10(tokens))
    assert model.evaluate(lines * 100)["tokens"] == tokens - 4


def test_an_iterable_is_read_on_the_calling_thread():
    database = sqlite3.connect(":memory:")
    rows = database.execute("select 'a b' union select 'c'")
    assert tallygram.train(text for (text,) in rows).vocabulary() == ["a", "b", "c"]
    database.close()


@pytest.mark.parametrize("smoother", ["add-alpha", "interpolated"])
def test_tuning_beats_the_default_parameters(seen, unseen, smoother):
    plain = tallygram.train(seen, smoother=smoother)
    tuned = tallygram.train(seen, smoother=smoother, tune=unseen)
    assert tuned.evaluate(unseen)["nll"] < plain.evaluate(unseen)["nll"]


def test_a_word_list_fixes_the_vocabulary(seen):
    model = tallygram.train(seen, vocabulary=["river", "the", "zeppelin"])
    assert model.vocabulary() == ["river", "the", "zeppelin"]


def test_a_discount_that_falls_back_is_reported(tmp_path):
    notices = tallygram.train_to_file(["a b"], tmp_path / "model.arpa")
    assert notices
    assert notices == tallygram.train(["a b"]).notices


def test_a_field_is_read_from_an_iterable_or_an_open_file(seen, unseen, model, tmp_path):
    records = [json.dumps({"loss": math.nan, "text": line}) for line in seen]
    (path := tmp_path / "records.jsonl").write_text("\n".join(records))
    with path.open() as file:
        for source in [records, file]:
            trained = tallygram.train(source, field="text", order=4)
            assert trained.score_batch(unseen) == model.score_batch(unseen)
    assert model.evaluate(records, field="text") == model.evaluate(seen)
    with pytest.raises(ValueError, match="line 80001"):
        tallygram.train([*records * 100, "{}"], field="text")


@pytest.mark.parametrize("codec", ["latin-1", "utf-8-sig", "cp932", "utf_16_be", "mac_roman"])
def test_python_names_the_encoding(codec, tmp_path):
    word = "猫" if codec == "cp932" else "café"
    (path := tmp_path / "corpus").write_text(f"a {word}\n", encoding=codec)
    assert tallygram.train(path, encoding=codec).vocabulary() == ["a", word]


def test_a_list_of_characters_can_have_the_space():
    model = tallygram.train(["a b"], tokenizer="characters", vocabulary=["a", " ", "b"])
    assert sorted(model.vocabulary()) == [" ", "a", "b"]


def test_text_counts_train_as_their_text_does(corpus, lines):
    counts = command("count", corpus, "-o", "-").splitlines()
    trained = tallygram.train(counts, from_text_counts=True)
    assert trained.score_batch(lines) == tallygram.train(corpus).score_batch(lines)


def test_the_fitted_smoother_gains_and_its_parameters_serve_again(model, seen, unseen, tmp_path):
    saved = tmp_path / "parameters.json"
    fitted = tallygram.train(seen, order=4, smoother="fitted", save_parameters=saved)
    assert fitted.evaluate(unseen)["perplexity"] < 0.98 * model.evaluate(unseen)["perplexity"]
    for again in [
        tallygram.count(seen, order=4).estimate(smoother="fitted", parameters=saved),
        tallygram.count(seen, order=4, hold_out=True).estimate(smoother="fitted"),
    ]:
        assert again.score_batch(unseen) == fitted.score_batch(unseen)


def test_keep_is_a_number_of_ngrams_or_a_size(model, seen, tmp_path):
    assert sum(tallygram.train(seen, keep=3000).ngrams) == 3000
    tallygram.train_to_file(seen, tmp_path / "a.arpa", keep="80kB")
    tallygram.train(seen, keep="80kB").save(tmp_path / "b.tg")
    model.prune(keep="80kB").save(tmp_path / "c.tg")
    assert all(79_000 < file.stat().st_size <= 80_000 for file in tmp_path.iterdir())
