"""Cavity and replica calculations for coupled hypergraph bicoloring and perceptron compression."""
