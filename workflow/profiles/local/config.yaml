# One machine: all its cores, and no more jobs at once than its memory and its GPUs hold.
__use_yte__: true
__definitions__:
  - import psutil
  - from leaklens.pipeline.execution.devices import visible_gpus
cores: all
resources:
  mem_mb: ?psutil.virtual_memory().total // 10**6
  ?if visible_gpus():
    gpu: ?len(visible_gpus())
# The default starts a solver before each job, which takes longer than many jobs do.
scheduler: greedy
rerun-triggers: [mtime, params, input]
rerun-incomplete: true
