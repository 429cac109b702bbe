"""The same sweeps written with other tools, as an expert would write them.

Each reads an mlp study and does the same work: float32, tanh, classical momentum, and every
epoch's training loss, validation loss and validation error. None imports mlp.
"""
