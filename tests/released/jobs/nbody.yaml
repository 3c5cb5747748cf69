# A Plummer sphere in standard units: G = 1, total mass 1, energy -1/4.
# It has 16,384 bodies; for more: clusterrun jobs/nbody.yaml bodies=1e5 precision=single
# For your own bodies: clusterrun jobs/nbody.yaml input=stars.csv output=later.csv
workload: nbody
model: plummer
steps: 10
dt: 1e-3
softening: 0.01
