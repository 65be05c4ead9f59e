# Your study. Settings left out keep their defaults, which a run saves in results/<study>/config.yaml.
study: mine
models: [smollm2-135m]
attributes: [area, population]
experiments: [probing, knowledge]

data:
  # A CSV, TSV, Parquet or xlsx file with a `name` column and a column for each attribute.
  fit: entities.csv
  test: entities.csv
  # Columns to split the results by, and to hold fixed, such as [country].
  covariates: []
  sizes: {train: 300, dev: 100, test: 150}

# To add an attribute, describe it here, list it above, and give the table a column of its name.
attribute_catalog:
  height: {class: building, question: "How tall is {entity}?", unit: m}

# To add a model, give its hub name or folder here, and list it above.
model_catalog:
  gpt2: {source: openai-community/gpt2}
