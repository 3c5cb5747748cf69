# How long an MPI message of each size takes between two ranks, drawn as curves.
# Add nodes=2 to measure between two nodes. Every node needs NetPIPE: sudo apt install netpipe-openmpi
workload: command
command: [NPopenmpi, -u, 1048576, -p, 0, -n, 100]
series:
  latency: {pattern: '(\d+) bytes .* in +(\S+) usec', against: bytes, unit: us}
  bandwidth: {pattern: '(\d+) bytes .*--> +(\S+) Mbps', against: bytes, unit: Mbit/s}
device: cpu
ranks: 2
echo: none
repeat: 3
