# The parts of the reference study. Each `config` is laid over config/reference.yaml. Its `tables`
# are kept in tables/<part>/, and its `figures` in figures/<part>/.

# Takagi et al. on SmolLM3-3B.
probing:
  config: {experiments: [probing]}
  tables: [claims, splits, prompt_specificity, cross_attribute, baselines, natural_correlations]
  figures: [cross_attribute, baselines, layerwise]
fewshot:
  config: {experiments: [probing, fewshot]}
  tables: [claims, fewshot, fewshot_layers, pull]
  figures: [fewshot, fewshot_layers]
wide:
  config:
    study: reference-wide
    experiments: [fewshot]
    fewshot: {shots: [0, 8], style: {diversity: wide}}
  tables: [fewshot]

# The same probes on the other scales.
yeo-johnson:
  config: {study: reference-yeo-johnson, experiments: [probing], probes: {transform: yeo-johnson}}
  tables: &strength [splits, prompt_specificity, baselines]
raw:
  config: {study: reference-raw, experiments: [probing], probes: {transform: identity}}
  tables: *strength
# On the smaller models' entities, which shows what the model alone adds.
fewer:
  config:
    study: reference-fewer
    experiments: [probing]
    data: &fewer {sizes: {train: 600, dev: 150, test: 400}}
    probes: &questions {settings: [question], threads: 2}
  tables: [splits, prompt_specificity]

# And scored on entities that the corpus holds out, which are better known.
corpus:
  config: &on_corpus
    study: reference-corpus
    experiments: [probing]
    data: &corpus {test: corpus, sizes: {test: 250}}
    probes: *questions
  tables: *strength
corpus-yeo-johnson:
  config:
    <<: *on_corpus
    study: reference-corpus-yeo-johnson
    probes: {<<: *questions, transform: yeo-johnson}
  tables: *strength
corpus-raw:
  config:
    <<: *on_corpus
    study: reference-corpus-raw
    probes: {<<: *questions, transform: identity}
  tables: *strength

# El-Shangiti et al. They keep the entities that the model knows, so these come from the corpus too.
comparison:
  config:
    study: reference-comparison
    attributes: [birth_year, death_year, latitude]
    experiments: [comparison]
    data: *corpus
  tables:
    - claims
    - comparison
    - comparison_wordings
    - comparison_steps
    - comparison_probes
    - comparison_splits
    - comparison_edits
  figures: [comparison_probes, comparison_edits]

steering:
  config: {study: reference-steering, attributes: [birth_year, death_year], experiments: [steering]}
  tables: [claims, steering]
  figures: [steering_doses]

# Set the birth year of the bundled sample's people, and hold their death year.
editors:
  config: &editors
    study: reference-editors
    attributes: [birth_year, death_year]
    experiments: [disentangling]
    data: {fit: sample, test: sample, sizes: {train: 240, dev: 60, test: 60}}
    # A step of this model takes seconds, so it trains on a quarter of the examples, at one depth.
    disentangling: &brief
      attributes: [birth_year]
      entities: 30
      training: &steps {depths: [0.34], steps: 120, subspace_steps: 40, batch: 4}
  tables: [claims, disentangling, disentangling_controls]
  figures: [disentangling]
editors-slow:
  config:
    <<: *editors
    study: reference-editors-slow
    disentangling: {<<: *brief, training: {<<: *steps, learning_rate: 0.001}}
  tables: [disentangling, disentangling_controls]
editors-135m:
  config:
    <<: *editors
    study: reference-editors-135m
    models: [smollm2-135m]
    disentangling: {attributes: [birth_year]}
  tables: [disentangling, disentangling_controls]
  figures: [disentangling]

small:
  config:
    study: reference-small
    models: [smollm2-135m, smollm2-360m, smollm2-1.7b, gpt2, pythia-160m]
    data: *fewer
    activations: {dtype: float32}
    fewshot: {attributes: [birth_year, area], questions: 64, shots: [0, 1, 4], pull: {shots: 2}}
    comparison:
      attributes: [birth_year]
      pairs: 375
      wordings: [question, examples, completion]
      wording_pairs: 40
      edits: {pairs: 8, layers: 4}
    steering:
      attributes: [birth_year, area, population]
      entities: 24
      dev_entities: 12
      layers: 3
      doses: [-3, 3]
  tables:
    - claims
    - splits
    - prompt_specificity
    - cross_attribute
    - baselines
    - natural_correlations
    - fewshot
    - pull
    - cross_pull
    - comparison
    - steering
    - steering_doses
    - steering_side_effects

# On the prompts of tasks.py.
audit:
  config:
    study: reference-audit
    models: [smollm2-360m]
    model_catalog: {smollm2-360m: {dtype: bfloat16}}
    experiments: [distraction]
    distraction:
      <<: &tasks {prompts: results/tasks.csv, max_new_tokens: 80}
      questions: 120
      dose_prompts: 0
      locate: {run: false}
  tables: [distraction, detection]
repair-135m:
  config: &repair
    study: reference-repair-135m
    models: [smollm2-135m]
    experiments: [repair]
    distraction: *tasks
    repair: {held_out: {kinds: [anchor, passage, assertion]}}
  tables: &repaired [repair, repair_parts, repair_verdicts]
repair-360m:
  config:
    <<: *repair
    study: reference-repair-360m
    models: [smollm2-360m]
    repair: {}
  tables: *repaired
