# Every repair on the bundled sample's facts.
study: repair
models: [smollm2-135m]
attributes: [birth_year, death_year, elevation, population, latitude]
experiments: [distraction, repair]
data:
  fit: sample
  test: sample
  sizes: {train: 300, dev: 100, test: 150}
distraction: {questions: 120, dose_prompts: 5}
repair:
  held_out: {attributes: [death_year, elevation], kinds: [assertion]}
