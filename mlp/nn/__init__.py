"""The engine: arrays in, arrays out, no I/O.

Activations, outputs and targets have the unit as their first axis and the row as their last,
with the runs between. Each elementwise step and each sum over units is then one long loop,
however small the network. Each run has matrix products of its own, so its bits never depend on
its stack-mates.
"""
