"""Reports that print as text, and that a notebook shows as HTML."""

from __future__ import annotations

import json
from collections.abc import Iterable
from importlib import import_module
from math import nan
from typing import Any

from ._types import Explained, Outcome


class _Report:
    def __init__(self, text: str, html: str) -> None:
        self._text = text.rstrip("\n")
        self._html = html

    def __str__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return self._html


class Table(_Report):
    """Counts and probabilities, with a row for each context and a column for each token."""

    def __init__(self, fields: str, text: str, html: str, heat_map: str) -> None:
        super().__init__(text, html + heat_map)
        self._fields = json.loads(fields)
        self.contexts: list[tuple[str, ...]] = list(map(tuple, self._fields["contexts"]))
        """The context of each row."""
        self.tokens: list[str] = self._fields["tokens"]
        """The token of each column."""
        self.heat_map = heat_map
        """The probabilities as a picture, in SVG."""

    __repr__ = _Report.__str__

    @property
    def counts(self) -> Any:
        """How often each token followed each context, as a NumPy array."""
        return self._array("counts")

    @property
    def probs(self) -> Any:
        """The probabilities as a NumPy array. A row that has no distribution is all NaN."""
        return self._array("probs")

    def _array(self, name: str) -> Any:
        width = len(self.tokens)
        rows = [row or [nan] * width for row in self._fields[name]]
        # The package needs NumPy for nothing else.
        return import_module("numpy").array(rows, dtype=float).reshape(len(rows), width)


class Explanation(_Report):
    """How a model arrives at the probability of each token of a text."""

    def __init__(self, tokens: str, log10_prob: float, text: str, html: str) -> None:
        super().__init__(text, html)
        self.tokens: list[Explained] = json.loads(tokens)
        """Each token, and any `</s>`."""
        self.log10_prob = log10_prob
        """That of the whole text, or NaN if it is undefined."""

    __repr__ = _Report.__str__


class Comparison(_Report, list[Outcome]):
    """A list with a row for each order and smoother."""

    def __init__(self, rows: Iterable[Outcome], text: str, html: str, plot: str) -> None:
        super().__init__(text, html + plot)
        self.extend(rows)
        self.plot = plot
        """Perplexity against order, in SVG."""
