# A study for two laptop cores: a small real model on the bundled sample.
study: demo
models: [smollm2-135m]
attributes: [birth_year, death_year, area, elevation, population, latitude, longitude]
experiments: [probing, fewshot]
data:
  fit: sample
  test: sample
  sizes: {train: 300, dev: 100, test: 150}
probes:
  pairs: [[birth_year, death_year], [area, population]]
fewshot:
  attributes: [birth_year, area]
  questions: 32
  max_new_tokens: 12
  pull: {shots: 4, questions_per_context: 4, cross: [[population, area]]}
  ablation: {run: false}
