# The study of El-Shangiti et al.: snakemake --cores 8 --profile slurm --configfile config/comparison.yaml
study: comparison
models: [llama-3-8b-instruct]
attributes: [birth_year, death_year, latitude]
experiments: [comparison]
data: {fit: corpus, test: wikidata}
# The paper's own wording. Leave `wordings` out to have the best of three chosen on dev.
comparison: {pairs: 5000, wordings: [authors]}
