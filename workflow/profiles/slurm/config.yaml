executor: slurm
jobs: 32
# The plugin leaves a pre-empted job to Slurm, and would wait for ever if that did not requeue it.
slurm-requeue: true
# A job goes on from its checkpoints, and each attempt asks for more time and memory.
retries: 2
latency-wait: 60
