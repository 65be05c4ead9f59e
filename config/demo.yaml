# A study for two laptop cores: a small real model on the bundled sample.
study: demo
models: [smollm2-135m]
attributes: [birth_year, death_year, area, population, latitude, longitude]
experiments: [probing, knowledge, interchange, fewshot, steering]
data:
  fit: sample
  test: sample
  sizes: {train: 300, dev: 100, test: 150}
answers: {checked: 16}
probes:
  cross_validate: false  # which the few areas would bring on, at a minute's cost
  pairs: [[birth_year, death_year], [area, population]]
knowledge: {splits: [test]}
interchange: {attributes: [birth_year], pairs: 150, ranks: [1, 5]}
fewshot:
  attributes: [birth_year, area]
  questions: 32
  shots: [0, 1, 2, 4]
  pull: {shots: 4, questions_per_context: 4, cross: [[population, area]]}
  ablation: {run: false}
steering:
  # Without examples, about half of this model's areas run on.
  attributes: [birth_year, death_year]
  entities: 24
  dev_entities: 12
  layers: 4
  doses: [-3, -1, 1, 3]
  controls: 19
  controls_on_all_targets: false
# These run only if you add them to `experiments`. This model cannot compare, and an audit that
# says something takes more prompts.
comparison:
  attributes: [birth_year]
  pairs: 375
  # The shortest wording, and the one that SmolLM2-1.7B does best in.
  wordings: [completion]
  wording_pairs: 40
  edits: {pairs: 8, layers: 4, doses: [-3, -1, 1, 3], controls: 19}
distraction:
  prompts: sample
  kinds: [examples, sentence, assertion]
  questions: 20
  locate: {pairs: 4, layers: 4, heads: 3}
