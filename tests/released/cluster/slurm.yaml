# Every job goes through Slurm, and has its nodes to itself. With no `nodes`, it may get any of the
# partition's.
slurm:
  partition: main
  time: 30m
