"""Users' own tables, of entities and of prompts, as people really save them."""
