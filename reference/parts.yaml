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

# What the model knows of the test set, and the same probes' results by that and by fame.
knowledge:
  config: {experiments: [probing, knowledge]}
  tables: [knowledge, groups]
  figures: [knowledge]

# The same probes on the other scales.
yeo-johnson:
  config: {study: reference-yeo-johnson, experiments: [probing], probes: {transform: yeo-johnson}}
  tables: &strength [splits, prompt_specificity, baselines]
raw:
  config: {study: reference-raw, experiments: [probing], probes: {transform: identity}}
  tables: *strength

# How much of an answer passes through the probes' subspaces.
interchange:
  config:
    study: reference-interchange
    attributes: [birth_year, death_year, work_start, area, population]
    experiments: [interchange]
    interchange: {pairs: 100, ranks: [1, 5]}
  tables: [claims, interchange]
  figures: [interchange]

# El-Shangiti et al.
comparison:
  config:
    study: reference-comparison
    attributes: [birth_year, death_year, latitude]
    experiments: [comparison]
  tables:
    - claims
    - comparison
    - comparison_wordings
    - comparison_steps
    - comparison_errors
    - comparison_probes
    - comparison_splits
    - comparison_edits
  figures: [comparison_probes, comparison_edits]

# The response matrix of each class, and the editor that sets one attribute and holds the others.
editors:
  config:
    study: reference-editors
    attributes: [birth_year, death_year, work_start]
    experiments: [disentangling]
    disentangling:
      <<: &counts {fit_entities: 600, dev_entities: 160, entities: 100, control_entities: 20}
      attributes: [birth_year]
  tables: &edited [claims, responses, disentangling, disentangling_controls]
  figures: [responses, disentangling]
editors-places:
  config:
    study: reference-editors-places
    attributes: [area, population]
    experiments: [disentangling]
    disentangling: {<<: *counts, attributes: [area]}
  tables: *edited
  figures: [responses]
# The model and the people on whose dev split the method's settings were chosen.
editors-years:
  config:
    study: reference-editors-years
    models: [smollm2-360m]
    model_catalog: {smollm2-360m: {dtype: bfloat16}}
    attributes: [birth_year, death_year]
    experiments: [disentangling]
    data: {fit: sample, test: sample, covariates: [], sizes: {train: 1500, dev: 500, test: 300}}
    disentangling: {fit_entities: 1500, dev_entities: 400, entities: 240}
  tables: *edited
  figures: [responses, disentangling]

small:
  config:
    study: reference-small
    models: [smollm2-135m, smollm2-360m, smollm2-1.7b, gpt2, pythia-160m]
    model_catalog: {smollm2-360m: {dtype: bfloat16}, smollm2-1.7b: {dtype: bfloat16}}
    data: {sizes: {train: 600, dev: 150, test: 400}}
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
      detect: true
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
