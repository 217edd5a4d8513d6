"""Coupled copies of random hypergraph bicoloring: the cavity method, and algorithms on single instances."""

from replicalab.bicoloring.bp import belief_propagation
from replicalab.bicoloring.continuation import NoTransition, discontinuous_threshold, overlap_curve
from replicalab.bicoloring.factor import factor_message
from replicalab.bicoloring.hypergraph import Hypergraph
from replicalab.bicoloring.model import Model
from replicalab.bicoloring.population import overlap_trace
from replicalab.bicoloring.rs_curve import coexistence, replica_symmetric
from replicalab.bicoloring.stability import kesten_stigum, kesten_stigum_crossings

__all__ = [
    "Hypergraph",
    "Model",
    "belief_propagation",
    "coexistence",
    "NoTransition",
    "discontinuous_threshold",
    "overlap_curve",
    "factor_message",
    "kesten_stigum",
    "kesten_stigum_crossings",
    "overlap_trace",
    "replica_symmetric",
]
