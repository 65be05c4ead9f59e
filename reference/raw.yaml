# The reference study's probes again, fitted to the values as they stand.
experiments: [probing]
probes: {transform: identity}
