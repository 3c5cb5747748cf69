workload: command
command: [sleep, 0.8]
device: cpu
ranks: 2
nodes: 2
name: sleep
