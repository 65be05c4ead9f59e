# A study for two laptop cores: a small real model on the bundled sample.
study: demo
models: [smollm2-135m]
attributes: [birth_year, death_year, area, elevation, population, latitude, longitude]
experiments: [probing]
data:
  fit: sample
  test: sample
  sizes: {train: 300, dev: 100, test: 150}
probes:
  pairs: [[birth_year, death_year], [area, population]]
