"""The engine: one network and one loop. Start reading at backprop.py.

Arrays are (rows, units). Activations, losses and solvers are plain NumPy formulas, which predict as
they stand and are compiled for training. With NUMBA_DISABLE_JIT=1, all of it runs in a debugger.
"""
