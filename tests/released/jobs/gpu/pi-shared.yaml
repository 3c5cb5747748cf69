# Four ranks on each GPU: at the same time under MPS, and otherwise in turns.
workload: pi
terms: 1e10
device: gpu
ranks_per_gpu: 4
oversubscribe: true # a Nano in its 5 W mode has only two cores
repeat: 5
