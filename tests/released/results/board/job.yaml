workload: command
command: [sleep, 0.8]
device: cpu
ranks: 1
name: sleep
