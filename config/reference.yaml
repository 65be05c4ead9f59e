# The reference study: both papers on SmolLM3-3B, cut to fit two cores.
# This file crawls Wikidata for its test set. The published run read a table instead, which
# docs/reference.md describes. `make reference` runs it in the parts of reference/parts.yaml.
study: reference
models: [smollm3-3b]
model_catalog: {smollm3-3b: {dtype: bfloat16}}
experiments: [probing, fewshot, comparison, steering]
data:
  fit: corpus
  test: wikidata
  sizes: {train: 1000, dev: 150, test: 1000}
answers: {checked: 16}
knowledge: {splits: [test]}
fewshot:
  questions: 100
  shots: [0, 1, 4, 8]
  pull: {shots: 4, questions_per_context: 4, cross: [[population, area]]}
  ablation: {run: false}
comparison:
  pairs: 500
  wordings: [authors, completion]
  wording_pairs: 50
  edits: {pairs: 24, layers: 6, doses: [-3, -1, 1, 3]}
steering:
  attributes: [birth_year, death_year]
  entities: 40
  dev_entities: 16
  layers: 4
  doses: [-3, -1, 1, 3]
