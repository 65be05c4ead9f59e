"""Running one job: launch, staleness checks and atomic outputs."""
