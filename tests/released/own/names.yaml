# A job's own vars keep their meaning, even where a later release has a key of that name.
workload: command
command: [echo, "{build}", "{host}", "{method}", "{api}", "{busy}", "{echo}", "{series}"]
vars: {build: debug, host: h, method: m, api: a, busy: b, echo: e, series: s}
expect: ^release h m opencl b e s$
device: cpu
ranks: 1
