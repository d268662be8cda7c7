"""Training and scoring on Spark. Needs the `spark` extra, and tallygram on every executor."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Unpack
from uuid import uuid4

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.pandas.functions import arrow_udf
from pyspark.sql.types import DoubleType, StringType

from . import _native
from ._native import Model
from ._types import CountOptions, Format, StrPath, TokenizerOptions, TrainOptions

__all__ = ["train", "train_to_file", "with_perplexity"]

_TASK_MEMORY = 1 << 30
_FAN_IN = 16
_HEAD_ROWS = 200


def train(
    frame: DataFrame,
    column: str,
    *,
    shared_dir: StrPath,
    task_memory: int = _TASK_MEMORY,
    fan_in: int = _FAN_IN,
    **options: Unpack[TrainOptions],
) -> Model:
    """Train on a column of strings, as `tallygram.train` would on its rows. Nulls are skipped.

    Each partition is counted into a shard under `shared_dir`, which the driver and all executors
    must see at the same path. Tasks of `task_memory` bytes merge the shards `fan_in` at a time,
    and the driver estimates the model from the last few. `memory` and `threads` are the driver's.
    """
    with _shards(frame, column, shared_dir, task_memory, fan_in, options) as (shards, options):
        return _native.train(shards, **options)


def train_to_file(
    frame: DataFrame,
    column: str,
    output: StrPath,
    *,
    shared_dir: StrPath,
    format: Format | None = None,
    unk: str | None = None,
    compact: bool = False,
    force: bool = False,
    task_memory: int = _TASK_MEMORY,
    fan_in: int = _FAN_IN,
    **options: Unpack[TrainOptions],
) -> list[str]:
    """`train`, but write the model as `tallygram.train_to_file` does, within `memory`."""
    with _shards(frame, column, shared_dir, task_memory, fan_in, options) as (shards, options):
        return _native.train_to_file(
            shards, output, format=format, unk=unk, compact=compact, force=force, **options
        )


def with_perplexity(
    frame: DataFrame,
    column: str,
    model: Model | StrPath,
    name: str = "perplexity",
    **options: Unpack[TokenizerOptions],
) -> DataFrame:
    """Add the column `name`, with `Model.perplexity` of each string in `column`.

    It is null where the text is null or blank, or the figure is undefined. A native file or a
    KenLM binary is mapped from the same path on every executor; any other is sent to them whole.
    The options are for the path of a model whose file has no tokenizer.
    """
    texts = _strings(frame, column)
    if isinstance(model, str | PathLike):
        model = _native.load(model, **options)
    elif options:
        raise TypeError("the model is open already; give these options to tallygram.load")
    # A Python worker unpickles a broadcast once, and keeps it from task to task.
    shared = frame.sparkSession.sparkContext.broadcast(model)

    def perplexity(batch: pa.Array) -> pa.Array:
        figures = shared.value.perplexity_batch(batch, threads=_task_cpus())
        return pa.array(figures, pa.float64(), from_pandas=True)  # NaN becomes null

    # The stubs of pyspark lack the form that takes its kind from the type hints.
    function = arrow_udf(perplexity, DoubleType())  # type: ignore[call-overload]
    return frame.withColumn(name, function(texts))


def _strings(frame: DataFrame, column: str) -> Column:
    kind = frame.select(column).schema[0].dataType
    if not isinstance(kind, StringType):
        raise TypeError(f"the column '{column}' holds {kind.simpleString()}, not strings")
    # Arrow takes no collation, and Python no invalid UTF-8, which becomes U+FFFD as in `collect`.
    return functions.make_valid_utf8(frame[column].cast(StringType()))


def _task_cpus() -> int:
    task = TaskContext.get()
    return max(1, int(task.cpus())) if task else 1


@contextmanager
def _shards(
    frame: DataFrame,
    column: str,
    shared_dir: StrPath,
    task_memory: int,
    fan_in: int,
    options: TrainOptions,
) -> Iterator[tuple[Iterator[Path], TrainOptions]]:
    """The shards to train on, and the options for that.

    Spark starts work when the first shard is asked for, which is after the options are checked.
    """
    if fan_in < 2:
        raise ValueError(f"invalid fan_in: {fan_in}; use 2 or more")
    if options.get("tokenizer") == "bpe":
        raise ValueError("invalid tokenizer: tasks cannot learn one bpe; give a tokenizer.json")
    if options.get("from_text_counts"):
        raise ValueError("invalid from_text_counts: the column must hold text")
    if options.get("running_text") and not options.get("field"):
        raise ValueError("invalid running_text: rows have no order; join each text's lines")
    options = options.copy()
    if options.get("order") is None:
        options["order"] = 3
    # Rare tokens are cut on the driver, where their counts are complete.
    counting: CountOptions = {
        "order": options["order"],
        "tokenizer": options.get("tokenizer"),
        "lowercase": options.get("lowercase", False),
        "nfc": options.get("nfc", False),
        "normalize": options.get("normalize"),
        "plain_text": True,
        "hold_out": options.get("smoother") == "fitted",
        "temp_dir": options.get("temp_dir"),
        "memory": task_memory,
    }
    texts = frame.select(_strings(frame, column).alias("text"))
    with TemporaryDirectory(
        prefix="tallygram-", dir=shared_dir, ignore_cleanup_errors=True
    ) as name:
        folder = Path(name).absolute()
        # A trial on one word refuses bad task options here, rather than in every task.
        _native.count(["word"], folder / "trial.counts", **counting)
        counting["field"] = options.get("field")
        counting["running_text"] = options.get("running_text", False)
        counting["line_weights"] = options.get("line_weights")
        counting["weight_field"] = options.get("weight_field")
        # Executors may run as another user, whom `shared_dir` admits.
        folder.chmod(folder.parent.stat().st_mode)
        is_plain = options.get("plain_text", False)
        yield _count_and_merge(texts, folder, fan_in, counting, is_plain), options


def _count_and_merge(
    texts: DataFrame, folder: Path, fan_in: int, options: CountOptions, is_plain: bool
) -> Iterator[Path]:
    texts = texts.where(functions.col("text").rlike(r"\S"))
    # The first rows show whether the column is prose. One partition may not be typical of it.
    head = (row.text for row in texts.take(_HEAD_ROWS))
    trial_options = options.copy()
    trial_options["plain_text"] = is_plain
    with _even_if_blank():
        _native.count(head, folder / "trial.counts", **trial_options)
    counted = texts.mapInArrow(partial(_count_partition, folder, options), "shard string")
    shards = [Path(row.shard) for row in counted.collect()]
    context = texts.sparkSession.sparkContext
    while len(shards) > fan_in:
        groups = [shards[start : start + fan_in] for start in range(0, len(shards), fan_in)]
        tasks = context.parallelize(groups, len(groups))
        merged = tasks.map(partial(_write_shard, folder, options)).collect()
        for shard in shards:
            shard.unlink()
        shards = merged
    yield from shards


def _count_partition(
    folder: Path, options: CountOptions, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    rows = chain.from_iterable(batch.column(0).to_pylist() for batch in batches)
    with _even_if_blank():
        shard = _write_shard(folder, options, rows)
        yield pa.RecordBatch.from_pydict({"shard": [str(shard)]})


@contextmanager
def _even_if_blank() -> Iterator[None]:
    """Some rows need have no text, so long as others do."""
    try:
        yield
    except ValueError as error:
        if "the corpus is empty" not in str(error):
            raise


def _write_shard(folder: Path, options: CountOptions, source: Iterator[str] | list[Path]) -> Path:
    """Count or merge into a file that no other attempt uses.

    Only shards whose names come back from Spark are read, and Spark gives one result for each
    task. So a task that is retried or run speculatively counts once.
    """
    if not folder.is_dir():
        raise FileNotFoundError(
            f"this executor cannot see {folder}; choose a shared_dir that all can"
        )
    shard = folder / f"{uuid4().hex}.counts"
    options = {**options, "threads": _task_cpus()}
    _native.count(source, shard, **options)
    return shard
