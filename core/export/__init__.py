"""A job's results as spreadsheets and blocklists."""
