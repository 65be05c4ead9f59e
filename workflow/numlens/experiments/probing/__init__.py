"""Linear probes of numeric attributes, and how they confound attributes. Takagi et al., §3."""
