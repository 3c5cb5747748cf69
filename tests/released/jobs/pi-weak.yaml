# Weak scaling: every rank sums as many terms, so the time should stay level as cores are added.
workload: pi
terms: 2e9 # for each rank
scaling: weak
device: cpu
ranks: doubling
warmup: 1
repeat: 5
