"""How much of an answer passes through the probed subspace, by swapping and erasing it."""
