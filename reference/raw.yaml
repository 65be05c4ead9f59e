# The reference study's probes again, fitted to the values as they stand.
study: reference-raw
models: [smollm2-135m, smollm2-360m, smollm2-1.7b]
experiments: [probing]
probes: {transform: identity}
