"""The interchange experiment's figure."""
