"""The jobs that need a model."""
