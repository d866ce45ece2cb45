"""Everything but the dashboard. docs/architecture.md lists the layers."""
