workload: matmul
device: cpu
ranks_per_node: 1
cases:
- size: 7
  batch: 2^5
  precision: single
  seed: 5
  data: streamed
- a: /home/tester/own/data/a.npy
  b: /home/tester/own/data/b.npy
  output: /home/tester/own/products.npy
  data: resident
name: matmul
