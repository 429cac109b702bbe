"""What the rules run: each job reads its files, calls a stage, and writes its files."""
