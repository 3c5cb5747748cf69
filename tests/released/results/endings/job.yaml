workload: command
device: cpu
ranks: 1
expect: right
cases:
- command: [echo, right]
- command: [echo, other]
- command: [sh, -c, exit 7]
- command: [echo, right]
  ranks: 60000
- command: [sleep, 600]
  timeout: 1s
- command: [true]
  expect: ~
name: endings
