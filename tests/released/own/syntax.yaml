Workload: PI
folder: data
cluster: ../nodes.yaml
slurm: {partition: main, time: "1:30:00", account: lab, gres: "gpu:1", exclusive: false, options: [--qos=long]}
timeout: 90
cases:
  - &first {device: gpu, ranks_per_gpu: [1, 2], sharing: mps, terms: 2^20}
  - {<<: *first, ranks_per_gpu: 2, sharing: auto, timeout: ~}
  - {device: hybrid, balance: measured, nodes: all}
  - {device: cpu, nodes: doubling, threads: all}
  - {device: cpu, nodes: 1, threads: doubling}
  - {workload: eigen, device: gpu, solver: jacobi, input: a.npy}
