"""Whether attributes are stored apart, and editors that set one while the others stay."""
