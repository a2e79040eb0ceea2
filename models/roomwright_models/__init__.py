"""Networks, decoders, samplers and weights. Imports torch, and knows no scene files."""
