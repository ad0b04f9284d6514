"""Turns a quantised network, as it is saved, into one that computes in integers.

PyTorch and ONNX both save float layers between a dequantisation and a quantisation. `scaled` says
how such floats are held as integers, `layers` carries that form through each layer, `fixed_point`
and `quantizers` end it, and `rewrite` walks the network.
"""
