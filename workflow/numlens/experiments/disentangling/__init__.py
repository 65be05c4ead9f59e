"""Set one attribute of an entity to a requested value, and hold its others."""
