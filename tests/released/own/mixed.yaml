# With STOP set, the third run sends that signal to the launcher.
device: cpu
ranks: 1
oversubscribe: true
cases:
  - {workload: pi, terms: 1000}
  - {workload: matmul, size: 3, batch: 10}
  - workload: command
    command: [sh, -c, 'if [ "$STOP" ]; then kill -"$STOP" "$LAUNCHER"; sleep 600; fi; cat data/number.txt']
    files: [data/number.txt]
    metrics: {number: '\d+'}
  - {workload: pi, terms: 1000, ranks: 2}
  - {workload: eigen, input: data/a.npy}
  - {workload: nbody, bodies: 12, steps: 3}
