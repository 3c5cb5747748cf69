device: cpu
ranks: 4
cases:
  - {workload: linpack, size: 1000, precision: mixed, block: 64, grid_rows: 2}
  - {workload: memory, bytes: 1e6}
  - {workload: network, pattern: alltoall, smallest: 8, largest: 2^10}
  - {workload: matmul, size: 512, fp64: emulated, device: gpu, api: cuda, ranks: 2}
