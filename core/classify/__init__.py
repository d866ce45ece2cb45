"""Page scores to deciles to a verdict."""
