# A triangle has three sides, so two units cannot enclose it and three can.
data: {source: convex-closed}
sweep:
  hidden: [linear, 2, 3, 6]
  learning_rate: 0.1
  momentum: 0.9
  epochs: 500
  patience: 100
  seeds: 5
