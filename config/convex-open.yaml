# Two half-planes bound a wedge, so two units suffice.
data: {source: convex-open}
sweep:
  hidden: [linear, 1, 2]
  learning_rate: 0.1
  momentum: 0.9
  epochs: 500
  patience: 100
  seeds: 5
