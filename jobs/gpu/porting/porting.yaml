# One plain C N-body, built three ways, beside the built-in CUDA N-body on the same problem.
#   make -C jobs/gpu/porting
#   clusterrun jobs/gpu/porting/porting.yaml
# make also writes nbody-study.yaml: this job, with every variant that it could build (plain CUDA,
# C++ and Fortran too). It adds them to `cases`, so keep that last.
workload: command
command: ["./nbody-{variant}", "{bodies}", "{steps}"]
vars: {bodies: &bodies 16384, steps: &steps 10}
metrics:
  energy_start: 'energy from (\S+)'
  energy_end: 'energy from \S+ to (\S+)'
  kinetic: 'kinetic (\S+)'
  seconds: 'seconds (\S+)'
expect: energy is conserved
device: gpu
ranks: 1
repeat: 3
cases:
  - {workload: nbody, model: cube, precision: single, bodies: *bodies, steps: *steps}
  - {vars: {variant: [openacc, openmp]}}
  - {vars: {variant: threads}, device: cpu, threads: all}
