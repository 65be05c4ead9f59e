"""Read users' own tables of entities and of prompts."""
