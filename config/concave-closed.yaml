# A U-shaped region, with one hidden layer and with two.
data: {source: concave-closed}
sweep:
  hidden: [3, 4, 8, 32, 8x4]
  learning_rate: 0.1
  momentum: 0.9
  epochs: 500
  patience: 100
  seeds: 5
