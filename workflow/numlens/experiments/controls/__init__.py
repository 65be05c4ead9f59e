"""Controls for probing: spelling, overlap of directions, and a shared magnitude direction."""
