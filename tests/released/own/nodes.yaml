nodes: ["n[1-2]", tester@n3]
user: tester
network: 10.77.0.0/24
ssh_options: [-p, 22]
mpirun_options: [--mca, mpi_yield_when_idle, 1]
