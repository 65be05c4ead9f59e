# The repair of a small model on records and birth years. reference/tasks.py writes its prompts.
study: repair
models: [smollm2-135m]
model_catalog: {smollm2-135m: {dtype: bfloat16}}
experiments: [repair]
distraction: {prompts: results/tasks.csv, max_new_tokens: 80}
repair: {held_out: {kinds: [anchor, passage, assertion]}}
