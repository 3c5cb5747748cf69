nodes: [n1, "n2:2"]
power_command: [./meter, --watts, 1]
