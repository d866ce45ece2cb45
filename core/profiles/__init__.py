"""Which models and detectors exist, the models' download, and their tokenizers."""
