"""A study's results folder: its paths, the run store, reading it back, and writing safely."""
