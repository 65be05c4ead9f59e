"""Models that transformers runs on this machine. The only package that imports torch."""
