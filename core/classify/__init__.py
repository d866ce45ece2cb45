"""Scores to deciles to a verdict, and the fitting and checking of what decides."""
