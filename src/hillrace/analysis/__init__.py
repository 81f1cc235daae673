"""Statistics on tables of runs, and their import and export."""
