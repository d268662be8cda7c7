"""The shapes of arguments and results. An option that is None takes its default."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypedDict

if TYPE_CHECKING:
    from ._native import Model

StrPath: TypeAlias = str | PathLike[str]


class _Array(Protocol):
    def __array__(self) -> Any: ...


Ids: TypeAlias = Sequence[int] | _Array
"""Token ids: a sequence of integers, or an array of them."""
Source: TypeAlias = StrPath | Ids | Iterable[StrPath | Ids | tuple[StrPath | Ids, float]]
"""The path of a file, or an iterable in which each `str` is text and each path object a file.

Documents may be token ids instead of text. Where the source is counted,
an item may come in a pair with its weight.
"""
Tokens: TypeAlias = str | Sequence[str]
"""A sequence of tokens, or a string that the tokenizer cuts."""

Format: TypeAlias = Literal["arpa", "native", "kenlm", "kenlm-trie"]

Smoother: TypeAlias = Literal[
    "kneser-ney",
    "fitted",
    "katz",
    "absolute-discount",
    "witten-bell",
    "interpolated",
    "add-alpha",
    "mle",
]


class _Threads(TypedDict, total=False):
    threads: int | None
    """One per core by default."""


class _Order(TypedDict, total=False):
    order: int | None
    """The length of the longest n-grams; by default that of the counts or a leading shard, or 3."""


class TokenizerOptions(TypedDict, total=False):
    """How text is cut into tokens."""

    tokenizer: StrPath | None
    """whitespace (the default), words, characters, bytes, bpe, or the path of a tokenizer.json or
    of a SentencePiece model."""
    bpe_size: int | None
    """The number of subwords that bpe learns; 8000 by default."""
    lowercase: bool
    """Lower-case the text."""
    nfc: bool
    """Bring the text to Unicode normalisation form C."""
    normalize: Literal["ccnet", "datatrove"] | None
    """Normalise the text as that tool does. A string or a record is then one document."""


class LoadOptions(TokenizerOptions, _Threads, total=False):
    """How a model is opened. A tokenizer is for a model whose file has none."""

    encoding: str | None
    """The encoding of a model that is not UTF-8."""
    words: Source | None
    """The words of a KenLM binary that was built without them."""
    repair: bool
    """Mend a broken ARPA file, and tell how in `Model.notices`."""


class _Reading(_Threads, total=False):
    encoding: str | None
    """The encoding of files, such as latin1; by default UTF-8, or UTF-16 by its byte-order mark."""
    field: str | None
    """Take each record's text from this member of JSON Lines, or column of CSV, TSV or Parquet."""
    plain_text: bool
    """Take each line as a document, even if the text looks like JSON, a table or counts."""


class TextOptions(TokenizerOptions, _Reading, total=False):
    """How text is read and cut into tokens."""

    separator: int | None
    """The token id that ends a document, as in one flat array of many."""


class FilterOptions(_Reading, total=False):
    """What `filter_corpus` keeps and adds."""

    min_perplexity: float | None
    max_perplexity: float | None
    keep_fraction: float | None
    """Keep the best so much of the whole corpus."""
    against: "Model | None"
    """Rank and annotate by the cross-entropy less that under this general model."""
    max_difference: float | None
    """The highest such difference that is kept, in nats for each token."""
    annotate: bool
    """Add each record's figure, as `key` if that is given."""
    key: str | None
    buckets: bool | tuple[float, float]
    """Add head, middle or tail too, parting at 30% and 60% of the corpus or at two figures."""
    rejected: StrPath | None
    """Where the other records go."""
    skip_bad: bool
    """Set a record that cannot be read aside: in `bad`, or under the output's name and .bad."""
    bad: StrPath | None
    force: bool


class Filtered(TypedDict):
    """What `filter_corpus` did. The shards that were finished before count in every figure."""

    records: int
    kept: int
    bad: int
    tokens: int
    oov: int
    shards: int
    finished_before: int


class CountOptions(TextOptions, _Order, total=False):
    """How n-grams are counted."""

    vocabulary: Source | None
    """Know only these words; the rest are <unk>."""
    min_count: int | None
    """Know only tokens seen at least this often."""
    max_vocabulary: int | None
    """Know only this many of the most frequent tokens."""
    closed: bool
    """Have no <unk>: know only the words of `vocabulary`, or else those of the source."""
    bos_as_outcome: bool
    """Give <s> a share of the probability too, as textbook tables that are square do."""
    markers: bool
    """Put <s> before each document and </s> after it; true by default."""
    running_text: bool
    """Take each file, and each run of strings, as one document whose n-grams cross line ends."""
    line_weights: Literal["first", "last"] | None
    """Each line counts for the number that begins or ends it."""
    weight_field: str | None
    """Each JSON record counts for the number in this field."""
    hold_out: bool
    """Keep up to 300,000 tokens of the text with the counts, for the fitted smoother to fit on."""
    from_text_counts: bool
    """Read what is not a shard as text counts: an n-gram and its count on each line."""
    memory: int | None
    """The most bytes to work in; by default most of what is available."""
    temp_dir: StrPath | None
    """Where tables go that do not fit in memory."""


class SmoothingOptions(_Order, _Threads, total=False):
    """How counts become probabilities."""

    smoother: Smoother
    """kneser-ney by default."""
    discounts: float | Sequence[float] | None
    """For kneser-ney, one or three (counts 1, 2, 3+); for absolute-discount, one."""
    alpha: float | None
    """For add-alpha, what is added to each count."""
    weights: float | Sequence[float] | None
    """For interpolated, one weight for each order from 1, or one for all."""
    katz_threshold: int | None
    """For katz, the highest count that is discounted."""
    tune: Source | None
    """For fitted, interpolated and add-alpha, held-out text to fit the parameters on."""
    parameters: StrPath | None
    """For fitted, a file of parameters to use instead of fitting."""
    save_parameters: StrPath | None
    """For fitted, where to write the parameters, as JSON."""


class EstimateOptions(SmoothingOptions, total=False):
    """How counts become a model."""

    prune: Sequence[int] | None
    """Leave out n-grams seen at most this often, by order from 1; the last number repeats."""
    keep: int | str | None
    """Keep the best so many n-grams, or as many as fit a file of a size such as "50MB"."""
    precision: Literal[32, 64]
    """Bits in each weight; 32 by default."""


class TrainOptions(CountOptions, EstimateOptions, total=False):
    """How a source becomes a model."""


class Metrics(TypedDict):
    """The figures of `tallygram eval`. NLLs are in nats, and an undefined figure is None."""

    perplexity: float | None
    perplexity_excluding_oov: float | None
    mean_line_perplexity: float | None
    perplexity_per_word: float | None
    bits_per_byte: float | None
    nll: float | None
    nll_excluding_oov: float | None
    nll_per_line: float | None
    mean_line_nll: float | None
    total_nll: float | None
    lines: int
    tokens: int
    oov: int
    zero_probability: int
    undefined: int


class Outcome(Metrics):
    """One smoother at one order in a comparison."""

    smoother: str
    order: int
    method: str
    unseen_ngrams: float
    notices: list[str]


class Attempt(TypedDict):
    """One n-gram that a model looked for."""

    ngram: list[str]
    found: Literal["ngram", "uniform", "context", "nothing"]
    factor: float
    """The n-gram's probability, its context's back-off weight, or 1."""


class Arithmetic(TypedDict):
    """One order's figures. Most smoothers give (count - discount + reserve * lower) / total."""

    ngram: list[str]
    count: float
    is_continuation: bool
    discount: float
    reserve: float
    total: float
    lower: float
    formula: dict[str, str | float]
    prob: float


class Explained(TypedDict):
    """One token of an explanation."""

    token: str
    context: list[str]
    is_unknown: bool
    prob: float | None
    attempts: list[Attempt]
    """Longest first."""
    arithmetic: list[Arithmetic]
    """Lowest order first, and empty without counts."""
