# What differs between clusters is in site.yaml.
executor: slurm
jobs: 200
local-cores: 2
# The most jobs in one submission: a rule's jobs on small shards, and one model's prompts.
group-components: [small_shards=50, model_prompts=1000]
# Each retry is a new submission with more memory and time, and goes on from its checkpoint.
retries: 2
slurm-requeue: true
scheduler: greedy
keep-going: true
latency-wait: 60
rerun-triggers: [mtime, params, input]
rerun-incomplete: true
