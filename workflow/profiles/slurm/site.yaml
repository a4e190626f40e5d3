# Your cluster. Edit this file, or copy it and name the copy in your config: `site: my-site.yaml`.
# `leaklens check` tries it.
cpu_partition: cpu
gpu_partition: gpu
account: null       # null leaves the choice to SLURM
gpu_model: null     # such as a100-80gb; `sinfo -o %G` lists them
gpu_request: gpus   # gpus asks with --gpus=N, gres with --gres=gpu:N
gpu_memory_gb: null # of one GPU; null takes this host's card, or 80 if it has none
gpus_per_node: null # null takes it from sinfo
max_minutes: null   # null takes each partition's limit from sinfo
qos: null           # gpu_qos replaces it for jobs with a GPU
constraint: null    # gpu_constraint replaces it for jobs with a GPU
sbatch_options: []  # such as [--reservation=lab]
