"""Sources, downloads and a reader for each format. A format gives cells and interprets none."""
