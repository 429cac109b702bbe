"""The report: sentences and figures computed from a study's outcome."""
