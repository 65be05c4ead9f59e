"""The Wikidata crawl."""
