# A curve fitted by more and more sigmoid units under a linear output.
data: {source: curve}
sweep:
  hidden: [linear, 1, 3, 5, 7, 12]
  activation: sigmoid
  init: he
  solver: lbfgs
  epochs: 600
  patience: 100
