cases:
  - {workload: [pi, matmul, eigen, nbody]}
  - {workload: command, command: ["true"]}
