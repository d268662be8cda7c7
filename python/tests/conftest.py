import sys
from pathlib import Path

import pytest

import tallygram


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def corpus(root):
    return root / "examples" / "sample.txt"


@pytest.fixture(scope="session")
def lines(corpus):
    return corpus.read_text().splitlines()


@pytest.fixture(scope="session")
def seen(lines):
    return [line for number, line in enumerate(lines) if number % 5]


@pytest.fixture(scope="session")
def unseen(lines):
    return lines[::5]


@pytest.fixture(scope="session")
def model(seen):
    return tallygram.train(seen, order=4)


@pytest.fixture(scope="session")
def native(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.tg"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def arpa(model, native):
    path = native.with_suffix(".arpa")
    model.save(path)
    return path


@pytest.fixture(scope="session")
def binary(model, native):
    path = native.with_suffix(".binary")
    model.save(path)
    return path


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A cluster of two executor processes, on the loopback address."""
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.sql.execution.arrow.maxRecordsPerBatch": "40",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with SparkSession.builder.config(map=settings).getOrCreate() as session:
            yield session
