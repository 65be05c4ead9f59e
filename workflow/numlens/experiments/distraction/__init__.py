"""The audit: measure how irrelevant numbers pull answers, locate the effect, and detect it."""
