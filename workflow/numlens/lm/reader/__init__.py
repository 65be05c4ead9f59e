"""Read an audit's replies, with a model to point at the answers that no rule can tell."""
