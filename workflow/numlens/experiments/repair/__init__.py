"""Train a LoRA adapter against numeric distraction, and test it for side effects."""
