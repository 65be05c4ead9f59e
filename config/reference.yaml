# The reference study: every experiment on five small models, cut to fit two cores.
# This file crawls Wikidata for its test set. The published run read a 2021 extract instead,
# which docs/reference.md describes. `make reference` runs it and rewrites that page.
study: reference
models: [smollm2-135m, smollm2-360m, smollm2-1.7b, gpt2, pythia-160m]
experiments: [probing, fewshot, comparison, steering]
data:
  fit: corpus
  test: wikidata
  sizes: {train: 600, dev: 150, test: 400}
answers: {checked: 16}
fewshot:
  attributes: [birth_year, area]
  questions: 64
  shots: [0, 1, 4]
  pull: {shots: 2, questions_per_context: 4, cross: [[population, area]]}
  ablation: {run: false}
comparison:
  attributes: [birth_year]
  pairs: 375
  wording_pairs: 40
  edits: {pairs: 8, layers: 4, doses: [-3, -1, 1, 3], controls: 19}
steering:
  attributes: [birth_year, area, population]
  entities: 24
  dev_entities: 12
  layers: 3
  doses: [-3, 3]
  joint_doses: null
  controls: 19
