#!/usr/bin/env bats
# Faults planted in the network workload, each of which its check must catch with every pattern.
load helpers
load planted

SMALL=(network oversubscribe=true repeat=1 warmup=0)

@test "a message that is cut short fails the check" {
    plant network/exchange.c 'size = (int)exchange.size;' 'size = (int)exchange.size - (exchange.size > 4096);'
    ends_wrong "${SMALL[@]}" pattern=pingpong,allreduce,alltoall ranks=2 largest=4099
}

@test "a round that is left out fails the check" {
    plant network/exchange.c '    do_round(task, exchange, messages);' 'if (number != 50) do_round(task, exchange, messages);'
    ends_wrong "${SMALL[@]}" pattern=pingpong,allreduce,alltoall ranks=2 largest=4099
}
