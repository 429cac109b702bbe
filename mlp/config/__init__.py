"""The study file: its keys and defaults, and reading it."""
