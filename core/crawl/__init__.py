"""A target to fetched pages."""
