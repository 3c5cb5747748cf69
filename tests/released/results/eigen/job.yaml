workload: eigen
device: cpu
ranks: 1
cases:
- size: 12
  batch: 3
  precision: single
  seed: 5
  solver: syevd
- input: /home/tester/own/data/a.npy
  output: /home/tester/own/values.npy
  vectors: /home/tester/own/vectors.npy
name: eigen
