"""Labelled corpora to fitted classifiers, and the measurement of their errors."""
