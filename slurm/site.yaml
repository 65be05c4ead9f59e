# Your cluster's names. null leaves the choice to Slurm.
account: null
cpu_partition: null
gpu_partition: null
# gpu asks with --gpus=N, and gres with --gres=gpu:N.
gpu_style: gpu
# A GPU type, such as a100.
gpu_model: null
