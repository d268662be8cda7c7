import os
import pickle

import pytest
from pyspark import TaskContext, cloudpickle

import tallygram
import tallygram.spark


def frame_of(spark, texts, partitions):
    rows = spark.sparkContext.parallelize(list(enumerate(texts)), partitions)
    return spark.createDataFrame(rows, "id long, body string")


def assert_same_probabilities(found, expected, texts):
    assert found.ngrams == expected.ngrams
    assert sorted(found.vocabulary()) == sorted(expected.vocabulary())
    assert found.score_batch(texts) == pytest.approx(expected.score_batch(texts), abs=1e-9)


def test_a_tree_of_merges_gives_the_local_model(spark, seen, lines, tmp_path):
    # The first of the six partitions has nothing to count.
    texts = [None, " \n"] * 100 + [*map(str.title, seen[2:]), "\n".join(seen[:2])]
    options = {"order": 4, "lowercase": True, "min_count": 2, "precision": 64}
    frame = frame_of(spark, texts, 6)
    model = tallygram.spark.train(frame, "body", shared_dir=tmp_path, fan_in=2, **options)
    assert_same_probabilities(model, tallygram.train(seen, **options), lines)
    assert not list(tmp_path.iterdir())


def test_tasks_that_fail_once_count_once(spark, seen, lines, tmp_path, monkeypatch):
    def fail_once():
        task = TaskContext.get()
        if task.partitionId() == 0 and task.attemptNumber() == 0:
            (tmp_path / f"failed-{task.stageId()}").touch()
            raise RuntimeError("the task fails after its shard is written")

    # These are sent to the executors, where the module still has the originals.
    def count_and_fail(*arguments):
        results = list(tallygram.spark._count_partition(*arguments))
        fail_once()
        yield from results

    def merge_and_fail(*arguments):
        shard = tallygram.spark._write_shard(*arguments)
        fail_once()
        return shard

    monkeypatch.setattr(tallygram.spark, "_count_partition", count_and_fail)
    monkeypatch.setattr(tallygram.spark, "_write_shard", merge_and_fail)
    frame, output = frame_of(spark, seen, 3), tmp_path / "model.tg"
    options = {"smoother": "witten-bell", "precision": 64}
    tallygram.spark.train_to_file(frame, "body", output, shared_dir=tmp_path, fan_in=2, **options)
    assert len(list(tmp_path.glob("failed-*"))) == 2
    assert_same_probabilities(tallygram.load(output), tallygram.train(seen, **options), lines)


@pytest.mark.parametrize("source", ["native", "model"])
def test_the_perplexity_column_is_the_local_figure(spark, model, unseen, source, request):
    texts = [*unseen, "the river\nis high", "a\0b"]
    frame = frame_of(spark, [*texts, None, " "], 2)
    scored = tallygram.spark.with_perplexity(frame, "body", request.getfixturevalue(source), "ppl")
    assert scored.columns == ["id", "body", "ppl"]
    assert [row.ppl for row in scored.collect()] == [*model.perplexity_batch(texts), None, None]


def test_a_kenlm_binary_is_written_and_scored(spark, model, seen, unseen, tmp_path):
    path = tmp_path / "model.bin"
    options = {"order": 4, "format": "kenlm-trie", "shared_dir": tmp_path}
    tallygram.spark.train_to_file(frame_of(spark, seen, 2), "body", path, **options)
    assert path.read_bytes().startswith(b"mmap lm")
    scored = tallygram.spark.with_perplexity(frame_of(spark, unseen, 2), "body", path)
    expected = pytest.approx(model.perplexity_batch(unseen), rel=1e-5)
    assert [row.perplexity for row in scored.collect()] == expected


def test_a_worker_opens_the_model_once(spark, native, lines, tmp_path):
    def open_and_note():
        with (tmp_path / str(os.getpid())).open("a") as notes:
            notes.write("opened")
        return tallygram.load(native)

    class Call:
        """Unpickles as the result of `open_and_note`."""

        def __reduce__(self):
            return open_and_note, ()

    class Watched:
        """A broadcast uses plain pickle, which cannot send a local function."""

        def __reduce__(self):
            return pickle.loads, (cloudpickle.dumps(Call()),)

    scored = tallygram.spark.with_perplexity(frame_of(spark, lines, 8), "body", Watched())
    assert len(scored.collect()) == len(lines)
    assert {path.read_text() for path in tmp_path.iterdir()} == {"opened"}
    assert len(list(tmp_path.iterdir())) < 8


@pytest.mark.parametrize(
    ("column", "options", "error", "message"),
    [
        ("id", {}, TypeError, "not strings"),
        ("body", {"fan_in": 1}, ValueError, "fan_in"),
        ("body", {"tokenizer": "bpe"}, ValueError, "tokenizer.json"),
        ("body", {"smoother": "good"}, ValueError, "smoother"),
        ("body", {"task_memory": 5}, ValueError, "memory"),
        ("body", {}, ValueError, "empty"),
    ],
)
def test_bad_input_fails_on_the_driver(spark, tmp_path, column, options, error, message):
    with pytest.raises(error, match=message):
        tallygram.spark.train(frame_of(spark, [" "], 1), column, shared_dir=tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_invalid_bytes_and_collations_are_read(spark, model, tmp_path):
    rows = [(b"the river \xff",), (b"The river",)]
    frame = spark.createDataFrame(rows, "raw binary").selectExpr(
        "cast(raw as string) collate UTF8_LCASE as body"
    )
    texts = ["the river \ufffd", "The river"]
    trained = tallygram.spark.train(frame, "body", shared_dir=tmp_path)
    assert_same_probabilities(trained, tallygram.train(texts), texts)
    scored = tallygram.spark.with_perplexity(frame, "body", model).select("perplexity")
    assert [row.perplexity for row in scored.collect()] == model.perplexity_batch(texts)


def test_a_column_of_records_needs_its_field(spark, tmp_path):
    frame = frame_of(spark, ['{"text": "a b"}', '{"text": null}', '{"text": "c"}'], 3)
    with pytest.raises(ValueError, match="JSON Lines"):
        tallygram.spark.train(frame, "body", shared_dir=tmp_path)
    trained = tallygram.spark.train(frame, "body", shared_dir=tmp_path, field="text")
    assert trained.vocabulary() == ["a", "b", "c"]


def test_weights_and_textbook_settings_give_the_local_model(spark, seen, lines, tmp_path):
    log = [f"{line}\t{1 + number % 3}" for number, line in enumerate(seen)]
    options = {"line_weights": "last", "markers": False, "closed": True, "precision": 64}
    model = tallygram.spark.train(frame_of(spark, log, 3), "body", shared_dir=tmp_path, **options)
    assert_same_probabilities(model, tallygram.train(log, **options), lines)


def test_the_fitted_smoother_gives_the_local_model(spark, seen, unseen, tmp_path):
    frame = frame_of(spark, seen, 5)
    model = tallygram.spark.train(frame, "body", shared_dir=tmp_path, fan_in=2, smoother="fitted")
    local = tallygram.train(seen, smoother="fitted")
    assert model.method == "fitted"
    assert model.score_batch(unseen) == pytest.approx(local.score_batch(unseen), abs=1e-3)
