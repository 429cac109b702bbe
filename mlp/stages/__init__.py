"""Each stage once. The workflow's jobs call these with files, and `mlp.sweep` with memory."""
