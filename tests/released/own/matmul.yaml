workload: matmul
device: cpu
ranks_per_node: 1
cases:
  - {size: 7, batch: 2^5, precision: single, seed: 5, data: streamed}
  - {a: data/a.npy, b: data/b.npy, output: products.npy, data: resident}
