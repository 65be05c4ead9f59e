"""Extract answers from an audit's replies, with a reader model where the rules fail."""
