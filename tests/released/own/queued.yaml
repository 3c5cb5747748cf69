device: cpu
nodes: 2
ranks: 2
cases:
  - {workload: pi, terms: 1000}
  - {workload: eigen, input: data/a.npy, output: values.npy, nodes: 1, ranks: 1}
  - {workload: nbody, bodies: 12, steps: 3}
  - workload: command
    command: [./program, "{size}", "{ranks}"]
    files: [data/number.txt]
    vars: {size: 10}
    env: {TIME: 8}
    metrics: {seconds: 'took (\S+)', sum: 'sum (\d+)'}
