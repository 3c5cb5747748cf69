# How the speed of LAMMPS, a simulator of atoms, and its liquid's pressure depend on the size of the box.
# docs/studies.md makes a figure from it. The node needs LAMMPS: sudo apt install lammps
workload: command
command: [lmp, -in, melt.in, -log, none]
templates: [melt.in]
vars:
  cells: {from: 4, to: 12, step: 2}
  heat: [1.5, 3.0]
metrics:
  seconds: 'Loop time of (\S+)'
  rate: {pattern: '(\S+) timesteps/s', unit: steps/s, better: higher}
  pressure: 'Final pressure: (\S+)'
expect: Total wall time
device: cpu
ranks: 1
repeat: 3
