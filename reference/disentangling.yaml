# Set the birth year of the bundled sample's people, and hold their death year.
study: disentangling
models: [smollm2-135m]
attributes: [birth_year, death_year]
experiments: [disentangling]
data:
  fit: sample
  test: sample
  sizes: {train: 240, dev: 60, test: 60}
disentangling: {attributes: [birth_year]}
