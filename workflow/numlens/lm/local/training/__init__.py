"""Train an adapter or a hidden-state edit on a frozen model."""
