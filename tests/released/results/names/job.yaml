workload: command
command: [echo, '{build}', '{host}', '{method}', '{api}', '{busy}', '{echo}', '{series}']
vars:
  build: release
  host: h
  method: m
  api: opencl
  busy: b
  echo: e
  series: s
expect: ^release h m opencl b e s$
device: cpu
ranks: 1
name: names
folder: /home/tester/own
