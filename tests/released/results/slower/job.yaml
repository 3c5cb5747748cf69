workload: command
command: [sh, -c, echo "$TIME$(($$ % 7))"]
metrics:
  seconds: .+
device: cpu
ranks: 1
repeat: 5
name: timed
