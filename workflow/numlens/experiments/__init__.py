"""One folder for each experiment, which numlens discovers by its spec.py."""
