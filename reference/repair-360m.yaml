# Laid over repair.yaml: the same repair of a larger model, with nothing held out.
study: repair-360m
models: [smollm2-360m]
model_catalog: {smollm2-360m: {dtype: bfloat16}}
repair: {held_out: {kinds: null}}
