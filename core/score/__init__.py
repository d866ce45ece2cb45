"""Texts to per-token statistics and hidden states: the only stage that runs a model."""
