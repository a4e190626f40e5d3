"""What runs, where and when? Steps, content keys, resources, SLURM, verification and upgrades."""
