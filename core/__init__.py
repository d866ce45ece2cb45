"""Everything but the dashboard: one package to a stage, and the modules that join them."""
