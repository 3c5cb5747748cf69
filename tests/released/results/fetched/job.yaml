device: cpu
nodes: 2
ranks: 2
cases:
- workload: pi
  terms: 1000
- workload: eigen
  input: /home/tester/own/data/a.npy
  output: /home/tester/own/values.npy
  nodes: 1
  ranks: 1
- workload: nbody
  bodies: 12
  steps: 3
- workload: command
  command: [/home/tester/own/program, '{size}', '{ranks}']
  files: [/home/tester/own/./data/number.txt]
  vars:
    size: 10
  env:
    TIME: 8
  metrics:
    seconds: took (\S+)
    sum: sum (\d+)
slurm:
  options: --hold
name: queued
folder: /home/tester/own
