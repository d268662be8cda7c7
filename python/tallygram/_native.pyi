from collections.abc import Iterable, Iterator, Sequence
from typing import Self, Unpack, final, overload

import numpy.typing
from typing_extensions import disjoint_base

from ._types import (
    CountOptions,
    EstimateOptions,
    Filtered,
    FilterOptions,
    Format,
    Ids,
    LoadOptions,
    Metrics,
    SmoothingOptions,
    Source,
    StrPath,
    TextOptions,
    Tokens,
    TrainOptions,
)
from ._views import Comparison, Explanation, Table
from .kenlm import Config

__all__ = [
    "VERSION",
    "Counts",
    "FullScoreReturn",
    "KenlmModel",
    "Model",
    "State",
    "_from_bytes",
    "_reopen",
    "compare",
    "count",
    "filter_corpus",
    "load",
    "mix",
    "run_command",
    "train",
    "train_to_file",
]

VERSION: str

@final
class Model:
    @property
    def order(self) -> int: ...
    @property
    def ngrams(self) -> list[int]: ...
    @property
    def method(self) -> str: ...
    @property
    def notices(self) -> list[str]: ...
    @property
    def discounts(self) -> list[list[float]]: ...
    @property
    def precision(self) -> int: ...
    @property
    def tokenizer(self) -> str: ...
    def vocabulary(self) -> list[str]: ...
    def __contains__(self, token: str, /) -> bool: ...
    def tokenize(self, text: str) -> list[str]: ...
    def prob(self, token: str | int, context: Tokens | Ids | None = None) -> float: ...
    def explain(self, text: str, *, markers: bool = True) -> Explanation: ...
    def score(self, text: str | Ids, *, bos: bool = True, eos: bool = True) -> float: ...
    @overload
    def score_batch(
        self,
        texts: Iterable[str | Ids],
        *,
        bos: bool = True,
        eos: bool = True,
        threads: int | None = None,
    ) -> list[float]: ...
    @overload
    def score_batch(
        self,
        texts: Iterable[object],
        *,
        bos: bool = True,
        eos: bool = True,
        threads: int | None = None,
    ) -> Sequence[float | None]: ...
    def token_scores(
        self, text: str | Ids, *, bos: bool = True, eos: bool = True
    ) -> list[tuple[float, int, bool]]: ...
    def perplexity(self, text: str | Ids) -> float: ...
    @overload
    def perplexity_batch(
        self, texts: Iterable[str | Ids], *, threads: int | None = None
    ) -> list[float]: ...
    @overload
    def perplexity_batch(
        self, texts: Iterable[object], *, threads: int | None = None
    ) -> Sequence[float | None]: ...
    def distribution(
        self, context: str | Ids | None = None, *, bos: bool = True, size: int | None = None
    ) -> numpy.typing.NDArray[numpy.float32]: ...
    def distribution_batch(
        self,
        contexts: Iterable[str | Ids],
        *,
        bos: bool = True,
        size: int | None = None,
        threads: int | None = None,
    ) -> numpy.typing.NDArray[numpy.float32]: ...
    def evaluate(
        self,
        source: Source,
        *,
        floor: float | None = None,
        markers: bool = True,
        running_text: bool = False,
        encoding: str | None = None,
        field: str | None = None,
        plain_text: bool = False,
        threads: int | None = None,
    ) -> Metrics: ...
    @overload
    def predict(
        self, prefix: str | None = None, k: int = 10, *, complete: bool = False
    ) -> list[tuple[str, float]]: ...
    @overload
    def predict(self, prefix: Ids, k: int = 10) -> list[tuple[int, float]]: ...
    @overload
    def sample(
        self,
        lines: int = 1,
        *,
        seed: int | None = None,
        prompt: str | None = None,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float = 1.0,
        exclude_unk: bool = False,
        max_tokens: int = 1000,
    ) -> list[str]: ...
    @overload
    def sample(
        self,
        lines: int = 1,
        *,
        seed: int | None = None,
        prompt: Ids,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float = 1.0,
        exclude_unk: bool = False,
        max_tokens: int = 1000,
    ) -> list[list[int]]: ...
    def prune(
        self,
        *,
        keep: int | str | None = None,
        threshold: float | None = None,
        threads: int | None = None,
    ) -> Model: ...
    def restrict(self, words: Source, *, threads: int | None = None) -> Model: ...
    def save(
        self,
        path: StrPath,
        *,
        format: Format | None = None,
        unk: str | None = None,
        compact: bool = False,
        force: bool = False,
        threads: int | None = None,
    ) -> None: ...

@final
class Counts:
    @property
    def order(self) -> int: ...
    @property
    def ngrams(self) -> list[int]: ...
    def vocabulary(self) -> list[str]: ...
    def __getitem__(self, ngram: Tokens, /) -> float: ...
    def __contains__(self, ngram: Tokens, /) -> bool: ...
    def total(self, context: Tokens = "") -> float: ...
    def successors(self, context: Tokens = "") -> dict[str, float]: ...
    def entries(self, length: int | None = None) -> list[tuple[tuple[str, ...], float]]: ...
    def estimate(self, **options: Unpack[EstimateOptions]) -> Model: ...
    def table(
        self,
        *,
        tokens: Tokens | None = None,
        top: int | None = None,
        **options: Unpack[SmoothingOptions],
    ) -> Table: ...
    def explain(self, text: str, **options: Unpack[SmoothingOptions]) -> Explanation: ...
    def save(self, path: StrPath, *, force: bool = False) -> None: ...

def load(path: StrPath, *, lazy: bool = False, **options: Unpack[LoadOptions]) -> Model: ...
def train(source: Source, **options: Unpack[TrainOptions]) -> Model: ...
def train_to_file(
    source: Source,
    output: StrPath,
    *,
    format: Format | None = None,
    unk: str | None = None,
    compact: bool = False,
    force: bool = False,
    **options: Unpack[TrainOptions],
) -> list[str]: ...
@overload
def count(
    source: Source, output: None = None, *, force: bool = False, **options: Unpack[CountOptions]
) -> Counts: ...
@overload
def count(
    source: Source, output: StrPath, *, force: bool = False, **options: Unpack[CountOptions]
) -> None: ...
def mix(
    models: Sequence[Model],
    weights: Sequence[float] | None = None,
    *,
    tune: Source | None = None,
    encoding: str | None = None,
    field: str | None = None,
    plain_text: bool = False,
    threads: int | None = None,
) -> Model: ...
def compare(
    source: Source,
    test: Source | None = None,
    *,
    orders: Sequence[int] | None = None,
    test_ratio: float = 0.25,
    seed: int = 0,
    **options: Unpack[TextOptions],
) -> Comparison: ...
def filter_corpus(
    model: Model, source: StrPath, output: StrPath, **options: Unpack[FilterOptions]
) -> Filtered: ...
def _from_bytes(bytes: bytes, tokenizer: str | None = None) -> Model: ...
def _reopen(
    path: str, fingerprint: tuple[int, bytes], lazy: bool, tokenizer: str | None = None
) -> Model: ...
def run_command(arguments: Sequence[str]) -> int: ...

@disjoint_base
class State:
    def __hash__(self) -> int: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __lt__(self, other: State, /) -> bool: ...
    def __le__(self, other: State, /) -> bool: ...
    def __gt__(self, other: State, /) -> bool: ...
    def __ge__(self, other: State, /) -> bool: ...
    def __copy__(self) -> State: ...
    def __deepcopy__(self, memo: object = None, /) -> State: ...

@final
class FullScoreReturn:
    def __new__(cls, log_prob: float, ngram_length: int, oov: bool) -> Self: ...
    @property
    def log_prob(self) -> float: ...
    @property
    def ngram_length(self) -> int: ...
    @property
    def oov(self) -> bool: ...

@disjoint_base
class KenlmModel:
    def __init__(self, path: StrPath | bytes, config: Config | None = None) -> None: ...
    @property
    def path(self) -> bytes: ...
    @property
    def order(self) -> int: ...
    @property
    def tallygram(self) -> Model: ...
    def score(self, sentence: str | bytes, bos: bool = True, eos: bool = True) -> float: ...
    def full_scores(
        self, sentence: str | bytes, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]: ...
    def perplexity(self, sentence: str | bytes) -> float: ...
    def BeginSentenceWrite(self, state: State) -> None: ...
    def NullContextWrite(self, state: State) -> None: ...
    def BaseScore(self, in_state: State, word: str, out_state: State) -> float: ...
    def BaseFullScore(self, in_state: State, word: str, out_state: State) -> FullScoreReturn: ...
    def __contains__(self, word: str | bytes, /) -> bool: ...
