"""Pickles, pools, threads and signals."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import tallygram


@pytest.mark.parametrize(
    "options", [{}, {"precision": 64}, {"smoother": "mle"}, {"tokenizer": "bpe", "bpe_size": 300}]
)
def test_a_fresh_model_pickles_exactly(seen, options):
    model = tallygram.train(seen, **options)
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model))))
    assert (copy.method, copy.precision) == (model.method, model.precision)
    assert copy.score_batch(seen) == model.score_batch(seen)


def test_a_mapped_model_pickles_as_its_path(model, native, unseen, monkeypatch):
    monkeypatch.chdir(native.parent)
    pickled = pickle.dumps(tallygram.load(native.name))
    monkeypatch.undo()
    assert len(pickled) < 500
    assert pickle.loads(pickled).score_batch(unseen) == model.score_batch(unseen)


def test_a_pickle_never_gives_another_model(tmp_path):
    path = tmp_path / "model.tg"
    tallygram.train(["a b"]).save(path)
    model = tallygram.load(path)
    before = pickle.dumps(model)
    tallygram.train(["a c"]).save(path)
    with pytest.raises(ValueError, match="changed since"):
        pickle.loads(before)
    assert pickle.loads(pickle.dumps(model)).vocabulary() == ["a", "b"]
    path.unlink()
    with pytest.raises(FileNotFoundError):
        pickle.loads(before)
    assert pickle.loads(pickle.dumps(model)).vocabulary() == ["a", "b"]


def use_threads(model, lines):
    mixed = tallygram.mix([model.prune(threshold=1e-5), tallygram.train(lines)])
    return mixed.evaluate(lines), model.score_batch(lines * 20), model.perplexity_batch(lines * 20)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_pools_work_after_the_parent_has_used_threads(model, native, arpa, unseen, method):
    jobs = [(each, unseen) for each in (model, tallygram.load(native), tallygram.load(arpa))]
    expected = [use_threads(*job) for job in jobs]
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.starmap_async(use_threads, jobs).get(timeout=300) == expected


def test_threads_share_a_model(model, unseen):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(use_threads, [model] * 4, [unseen] * 4))
    assert results == [use_threads(model, unseen)] * 4


@pytest.mark.parametrize("name", ["train", "evaluate"])
def test_a_long_call_releases_the_gil_and_answers_ctrl_c(model, tmp_path, name):
    """The text never ends, and comes from a Python thread that can write only with the GIL."""
    os.mkfifo(pipe := tmp_path / "pipe")
    cut_off = threading.Event()

    def feed():
        try:
            with pipe.open("wb", buffering=0) as out:
                for number in range(100_000):
                    out.write(b"the river is high\n" * 1000)
                    if number == 20:
                        signal.raise_signal(signal.SIGINT)
        except BrokenPipeError:
            cut_off.set()

    feeder = threading.Thread(target=feed, daemon=True)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        feeder.start()
        with pytest.raises(KeyboardInterrupt):
            {"train": tallygram.train, "evaluate": model.evaluate}[name](pipe)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert cut_off.wait(timeout=60)


def test_ctrl_c_ends_a_call_that_waits_on_a_silent_pipe_and_leaves_no_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    interrupted = threading.Event()

    def feed():
        with pipe.open("wb", buffering=0) as out:
            out.write(b"the river is high\n")
            signal.raise_signal(signal.SIGINT)
            interrupted.wait(timeout=60)

    feeder = threading.Thread(target=feed)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        feeder.start()
        with pytest.raises(KeyboardInterrupt):
            tallygram.train_to_file(pipe, tmp_path / "model.tg")
        assert feeder.is_alive()
    finally:
        interrupted.set()
        feeder.join()
        signal.signal(signal.SIGINT, previous)
    assert list(tmp_path.iterdir()) == [pipe]


def test_ctrl_c_ends_the_command(native):
    with subprocess.Popen(
        [sys.executable, "-m", "tallygram", "score", native],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"the river\n")
        assert float(process.stdout.readline().split()[0]) < 0
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == -signal.SIGINT


@pytest.mark.parametrize(
    ("arguments", "code"), [(["--version"], 0), (["info", "absent"], 1), (["absent"], 2)]
)
def test_the_command_passes_its_exit_code_on(arguments, code):
    assert subprocess.run([sys.executable, "-m", "tallygram", *arguments]).returncode == code
