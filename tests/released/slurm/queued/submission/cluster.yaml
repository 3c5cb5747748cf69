slurm: {}
