workload: command
command: [./program, "{x}", "{y}"]
vars: {x: {from: 0.1, to: 0.3, step: 0.1}, y: {from: 8, to: 2, times: 0.5}}
ranks: {from: 1, to: 2}
#= vars.x={from: 1, to: 2}
