# Whether several ranks get more out of a GPU than one does. They add no hardware, so the ideal is 1x.
# Where MPS is installed, add sharing=mps,timeslice to compare the two ways of sharing.
workload: nbody
bodies: 32768
steps: 10
precision: single
device: gpu
ranks_per_gpu: [1, 2, 4]
oversubscribe: true # a Nano in its 5 W mode has only two cores
warmup: 1
repeat: 5
