# MPI's ping-pong by message size: between two nodes with nodes=2. Needs `apt install netpipe-openmpi`.
workload: command
command: [NPopenmpi, -u, 1048576, -p, 0, -n, 100]
series:
  latency: {pattern: '(\d+) bytes .* in +(\S+) usec', against: bytes, unit: us}
  bandwidth: {pattern: '(\d+) bytes .*--> +(\S+) Mbps', against: bytes, unit: Mbit/s}
device: cpu
ranks: 2
echo: none
repeat: 3
