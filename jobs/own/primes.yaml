# A C program that is compiled first, and then timed on 1, 2, 4, ... all cores. docs/command.md explains the keys.
# For another limit: clusterrun jobs/own/primes.yaml limit=1000000
workload: command
build: [mpicc, -O2, -o, primes, primes.c]
command: [./primes, "{limit}"]
vars: {limit: 10000000}
device: cpu
ranks: doubling
metrics: {seconds: 'in (\S+) s', primes: '(\d+) primes'}
