# Your cluster. Edit this file, or copy it and name the copy in your config: `site: my-site.yaml`.
cpu_partition: cpu
gpu_partition: gpu
account: null       # null leaves the choice to SLURM
gpu_model: null     # such as a100; `sinfo -o %G` lists them
gpu_request: gpus   # gpus asks with --gpus=N, gres with --gres=gpu:N
gpu_memory_gb: 80   # of one GPU; decides how many a large model asks for
max_minutes: null   # the partitions' time limit
