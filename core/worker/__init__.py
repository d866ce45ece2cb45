"""The one background process that owns the models and runs every job."""
