# Weak scaling: the work goes with the square of the bodies, so four ranks get twice as many.
workload: nbody
bodies: 4096 # for one rank
steps: 10
scaling: weak
device: cpu
ranks: doubling
warmup: 1
repeat: 5
