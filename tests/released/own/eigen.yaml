workload: eigen
device: cpu
ranks: 1
cases:
  - {size: 12, batch: 3, precision: single, seed: 5, solver: syevd}
  - {input: data/a.npy, output: values.npy, vectors: vectors.npy}
