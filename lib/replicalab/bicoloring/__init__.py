"""Coupled copies of random hypergraph bicoloring: the cavity method, and algorithms on single instances."""

from replicalab.bicoloring.factor import factor_message
from replicalab.bicoloring.model import Model

__all__ = [
    "Model",
    "factor_message",
]
