"""The default networks in torch, with their training and their export.

Both encoders learn from a *base model*, a pretrained sentence encoder that never leaves the build.
They read a turn in the same way: frozen token embeddings feed a GRU, whose last, mean and peak
states join the *bag*, a weighted sum of those embeddings.
"""
