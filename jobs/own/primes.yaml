# A C program that is compiled first, and then timed on more and more ranks.
workload: command
build: [mpicc, -O2, -o, primes, primes.c]
command: [./primes, "{limit}"]
vars: {limit: 10000000}
device: cpu
ranks: doubling
metrics: {seconds: 'in (\S+) s', primes: '(\d+) primes'}
