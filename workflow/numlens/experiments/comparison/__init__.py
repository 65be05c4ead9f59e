"""Whether a model uses a linear direction to compare two entities. El-Shangiti et al."""
