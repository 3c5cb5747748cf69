# The classic lab: a billion terms, one division each, on 1 and 4 cores and on 1 and 4 ranks of one
# GPU (on a node with several, the ranks spread over them).
# Add method=plain,merged to see what the divisions cost, or device=cpu where there is no GPU.
workload: pi
terms: 1e9
method: plain
nodes: 1
device: [cpu, gpu]
ranks: [1, 4]
threads: 1
oversubscribe: true # a Nano in its 5 W mode has only two cores
warmup: 1
repeat: 5
