executor: slurm
jobs: 32
# A pre-empted job goes on from its checkpoints, and each attempt asks for more time and memory.
retries: 2
latency-wait: 60
