# The reference study on its smallest model, with one setting changed at a time.
study: reference-sweep
models: [smollm2-135m]
experiments: [probing, fewshot, steering]
sweep: {seed: [1], probes.kind: [ridge], wording: [1]}
