workload: command
command: [./program, "{rank}", "{hosts}"]
build: [make, "-j2"]
templates: [data/bodies]
metrics: {rate: {pattern: '(\d+) MB', unit: MB/s, better: higher}}
series: {loss: {pattern: '(\d+) (\S+)', unit: nats, against: step}, plain: '(a)(b)'}
device: cpu
restart: true
echo: first
torch: true
wait_for: first
busy: wait
concurrent: true
