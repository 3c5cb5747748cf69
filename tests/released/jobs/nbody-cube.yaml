# A cube of bodies at rest, which collapses at a time of about 1.6 and rebounds.
# The result folder gets a snapshot every 0.5, and --resume goes on from the last one.
workload: nbody
model: cube
bodies: 2048
steps: 500
dt: 0.005
softening: 0.05
precision: single
snapshot_every: 100
