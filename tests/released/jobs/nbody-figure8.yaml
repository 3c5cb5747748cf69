# Three equal masses chase each other once round a figure of eight, and end where they began.
workload: nbody
input: nbody-figure8.txt
steps: 1000
dt: 0.00632591398
softening: 0
max_energy_drift: 1e-6
