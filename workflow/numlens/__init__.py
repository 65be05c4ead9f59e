"""Measure how a language model tangles the numeric attributes of entities."""

__version__ = "0.1.0"
