# The profile behind `--profile slurm`. Partitions and accounts go in site.yaml.
executor: slurm
jobs: 50
# Each retry asks for more memory and time.
retries: 2
slurm-requeue: true
latency-wait: 60
# With sacct, Snakemake hangs after scancel and wherever accounting is off.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5
# GPUs in use at once, over all jobs.
resources: {gpu: 16}
