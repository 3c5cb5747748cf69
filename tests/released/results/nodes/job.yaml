workload: pi
terms: 1e6
device: cpu
nodes: [1, 3]
ranks_per_node: 1
name: pi
