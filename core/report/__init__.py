"""Results in words, tables and charts, for the screens and the evidence report."""
