"""Train editors that set one attribute of an entity and leave its others unchanged."""
