workload: command
command: [/home/tester/own/program, '{size}', '{ranks}', '{nodes}', '{threads}', '{{word}}']
files: [/home/tester/own/./data/number.txt]
vars:
  size: [10, 2e1]
  time: 8
env:
  TIME: '{time}'
metrics:
  seconds: took (\S+)
  sum: sum (\d+)
expect: ^given \S+ \d 1 1 [{]word[}]$
device: cpu
ranks: [1, 2]
oversubscribe: true
name: command
folder: /home/tester/own
