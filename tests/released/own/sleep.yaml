# Long enough for a power reading.
workload: command
command: [sleep, "0.8"]
device: cpu
ranks: 1
