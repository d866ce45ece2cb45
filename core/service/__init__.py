"""Everything that a user can ask for. The screens, the commands and `api.py` ask only here."""
