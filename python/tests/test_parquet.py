"""Parquet files, which the wheel reads and writes."""

import datetime
import decimal
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tallygram


@pytest.fixture
def table(unseen):
    rows = range(len(unseen))
    when = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)
    columns = {
        "id": pa.array(rows, pa.uint16()),
        "text": pa.array([None, *unseen[1:]], pa.large_string()),
        "doc": [None, *({"text": text, "tags": [1, None]} for text in unseen[1:])],
        "kind": pa.array([None, *unseen[1:]]).dictionary_encode(),
        "when": pa.array([when for _ in rows], pa.timestamp("s", "Europe/Paris")),
        "day": pa.array([when.date() for _ in rows], pa.date64()),
        "price": pa.array([decimal.Decimal("1.50") for _ in rows], pa.decimal128(5, 2)),
        "uses": pa.array([2 for _ in rows], pa.int64()),
    }
    return pa.table(columns, metadata={"owner": "us"})


@pytest.mark.parametrize("field", ["text", "doc.text", "kind"])
def test_other_columns_and_their_types_are_untouched(model, table, field, tmp_path):
    source, best, rest = (tmp_path / f"{name}.parquet" for name in ["in", "best", "rest"])
    pq.write_table(table, source, compression="zstd", row_group_size=70)
    options = {"keep_fraction": 0.5, "annotate": True, "buckets": (5, 20), "rejected": rest}
    done = tallygram.filter_corpus(model, source, best, field=field, **options)
    assert (done["records"], done["kept"]) == (200, 100)
    both = pa.concat_tables(map(pq.read_table, [best, rest])).sort_by("id")
    others = both.drop_columns(["perplexity", "bucket"])
    assert others.schema.equals(pq.read_schema(source), check_metadata=True)
    assert others.to_pylist() == table.to_pylist()
    assert both["perplexity"].to_pylist() == model.perplexity_batch(table["text"])
    assert set(both["bucket"].to_pylist()) == {None, "head", "middle", "tail"}
    assert pq.read_metadata(best).row_group(0).column(0).compression == "ZSTD"


def test_sparks_timestamps_keep_their_range(model, tmp_path):
    table = pa.table({"text": ["the train"], "until": [datetime.datetime(9999, 12, 31)]})
    pq.write_table(table, tmp_path / "in", use_deprecated_int96_timestamps=True, store_schema=False)
    tallygram.filter_corpus(model, tmp_path / "in", tmp_path / "out", field="text")
    assert pq.read_table(tmp_path / "out", coerce_int96_timestamp_unit="us") == table


def test_a_column_is_trained_on_and_evaluated(table, unseen, tmp_path):
    path = tmp_path / "in.parquet"
    pq.write_table(table, path)
    model = tallygram.train(path, field="text", weight_field="uses")
    twice = tallygram.train(unseen[1:] * 2)
    assert model.evaluate(path, field="doc.text") == twice.evaluate(unseen[1:])
    for field, message in [(None, "--field"), ("body", "only id, text"), ("id", "not text")]:
        with pytest.raises(ValueError, match=message):
            tallygram.train(path, field=field)


def test_a_damaged_file_is_refused_without_a_panic(model, table, tmp_path, capfd):
    path = tmp_path / "in.parquet"
    pq.write_table(table, path)
    whole = path.read_bytes()
    path.write_bytes(whole[:-100])
    with pytest.raises(ValueError, match="truncated"):
        model.evaluate(path, field="text")
    rng = random.Random(1)
    messages = []
    for _ in range(200):
        damaged = bytearray(whole)
        damaged[rng.randrange(8, len(whole))] ^= 0xFF
        path.write_bytes(damaged)
        try:
            tallygram.filter_corpus(model, path, tmp_path / "out.parquet", field="text")
        except ValueError as error:
            messages.append(str(error))
    assert messages
    assert all("in.parquet" in message for message in messages)
    assert "panicked" not in capfd.readouterr().err
