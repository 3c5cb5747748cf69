#!/usr/bin/env bats
# Nodes of the virtual cluster that have different OpenCL drivers.
load ../cluster/helpers

# has_driver HOST NAME
has_driver() {
    on "$1" "mkdir drivers; cp /etc/OpenCL/vendors/$2.icd drivers
        echo 'export OCL_ICD_VENDORS=~/drivers CLUSTERRUN_OPENCL_DEVICES=all LP_CL=1 RUSTICL_ENABLE=llvmpipe' >.bashrc"
}

@test "one job runs on a node with FP64 and on one without" {
    has_driver n1 pocl
    has_driver n2 rusticl
    local job=(jobs/nbody.yaml --hosts 'n1,n2' bodies=600 steps=2 balance=even)
    succeeds "${job[@]}" precision=single,double
    holds '[.nodes[].gpus[0].lacks_fp64] == [null, true] and all(.runs[]; .verified)'
    holds '.runs[0].ranks | map([.host, .api, .idle]) == [["n1", "opencl", false], ["n2", "opencl", false]]'
    holds '.runs[1] | .settings.device == "cpu" and (.warnings | any(test("n2 .*FP64")))'
}
