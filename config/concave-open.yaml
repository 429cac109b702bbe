# A zigzag boundary has four pieces, which a second layer can join.
data: {source: concave-open}
sweep:
  hidden: [linear, 2, 3, 8, 4x2]
  learning_rate: 0.1
  momentum: 0.9
  epochs: 500
  patience: 100
  seeds: 5
