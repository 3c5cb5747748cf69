# Small jobs side by side: each takes only the cores that it needs, and a quarter of each GPU.
# Their times are then no measurement. Shards need Slurm 22.05 and gres.conf.
slurm:
  exclusive: false
  gres: "shard:1"
  time: 10m
