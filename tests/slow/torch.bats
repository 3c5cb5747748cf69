#!/usr/bin/env bats
# Real PyTorch, from conda-forge, on the virtual cluster.
# shellcheck disable=SC2016,SC2154
load ../cluster/helpers

# Into the cache of toolchains. Prints the folder of its python3.
install_torch() (
    cd "$ROOT" || exit
    # shellcheck source=scripts/jetson/common.sh
    source scripts/jetson/common.sh
    cached "$cache/pytorch" conda_forge pytorch-cpu >&2 && echo "$cache/pytorch/bin"
)

@test "an unchanged torchrun script trains across nodes whose own names are loopback" {
    command -v micromamba >/dev/null || skip 'micromamba is not installed'
    local bin host
    bin=$(HOME=/root install_torch)
    vc dup on
    for host in n1 n2; do
        root_on $host "sed 's/.* $host\$/127.0.1.1 $host/' /etc/hosts >/run/hosts; mount --bind /run/hosts /etc/hosts"
    done
    PATIENCE=300 succeeds jobs/own/torch.yaml --hosts n1,n2 "env.PATH=$bin" device=cpu
    holds '.runs[0] | .verified and .answer.loss < 1e-6'
    complains '2 ranks: slope 3.00'
    no_process_is_left
}
