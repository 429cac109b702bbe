# First against second order. With full batches, an epoch is one step for every solver.
data: {source: curve}
sweep:
  hidden: 10
  solver: [sgd, nesterov, adam, cg, lbfgs, newton]
  learning_rate: 0.05
  momentum: 0.9
  batch_size: full
  epochs: 200
  patience: null
