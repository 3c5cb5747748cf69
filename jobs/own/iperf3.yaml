# Measures the network between two nodes. Rank 1 is the server, and is ended when rank 0, the client, is done.
# The client tries again until the server listens. Both nodes need iperf3: sudo apt install iperf3
workload: command
command:
  - sh
  - -c
  - |
    test {rank} = 0 || exec iperf3 --server
    server=$(echo {hosts} | cut -d, -f2)
    until iperf3 --client "$server" --time {seconds} --format m; do sleep 0.5; done
vars: {seconds: 3}
wait_for: first
device: cpu
nodes: 2
ranks_per_node: 1
timeout: 1m
metrics: {megabits: '(\S+) Mbits/sec.*sender'}
