"""The knowledge experiment's figure."""
