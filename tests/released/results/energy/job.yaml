workload: nbody
model: plummer
steps: 1e6
dt: 1e-6
softening: 0.01
device: cpu
ranks: [1, 2]
bodies: 12
name: nbody
