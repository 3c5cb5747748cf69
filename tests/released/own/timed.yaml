# Its time is $TIME and a little noise, so that comparisons have known verdicts.
workload: command
command: [sh, -c, 'echo "$TIME$(($$ % 7))"']
metrics: {seconds: '.+'}
device: cpu
ranks: 1
repeat: 5
