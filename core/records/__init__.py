"""The frozen dataclasses that stages hand to each other."""
