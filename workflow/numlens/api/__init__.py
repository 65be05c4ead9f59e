"""`open_study`, and the probes, directions, editors and detectors that it opens."""
