# An MPI program in Python, with a rank on every core. Every node needs mpi4py: sudo apt install python3-mpi4py
workload: command
command: ["{python}", greet.py]
vars: {python: /usr/bin/python3}
files: [greet.py]
device: cpu
expect: all \d+ ranks have answered
