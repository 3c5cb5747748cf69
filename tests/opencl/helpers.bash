# shellcheck shell=bash
# OpenCL drivers that need no GPU. `scripts/packages opencl` installs them.

# only_drivers LIBRARY...
only_drivers() {
    export OCL_ICD_VENDORS=$WORK/.drivers CLUSTERRUN_OPENCL_DEVICES=all CUDA_VISIBLE_DEVICES=''
    export XDG_CACHE_HOME=${BATS_FILE_TMPDIR:-$WORK}/cache # so that a kernel is compiled once
    rm -rf "$OCL_ICD_VENDORS" && mkdir "$OCL_ICD_VENDORS"
    local library
    for library; do echo "$library" >"$OCL_ICD_VENDORS/$(basename "$library").icd"; done
}

POCL=libpocl.so.2 MESA=libRusticlOpenCL.so.1
export LP_CL=1 RUSTICL_ENABLE=llvmpipe

use_pocl() {
    only_drivers "$POCL" && use_gpu opencl
}

# It has no FP64.
use_mesa() {
    only_drivers "$MESA" && use_gpu opencl && [[ $PRECISIONS == single ]]
}

# Each process would empty a log file, so they all write to a pipe.
use_oclgrind() {
    export OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1 OCLGRIND_CHECK_API=1 OCLGRIND_MAX_ERRORS=3
    export OCLGRIND_LOG=$WORK/.pipe
    mkfifo "$OCLGRIND_LOG"
    sed -u '/^the end$/q' <>"$OCLGRIND_LOG" >"$WORK/.findings" 2>&1 3>&- &
    only_drivers /usr/lib/oclgrind/liboclgrind-rt-icd.so && use_gpu opencl
}

oclgrind_findings() {
    echo $'\nthe end' >"$OCLGRIND_LOG"
    within 10 grep -qx 'the end' "$WORK/.findings" || echo 'the log did not end'
    grep -avE '^(the end)?$' "$WORK/.findings" || true
}

oclgrind_found_nothing() {
    local findings
    findings=$(oclgrind_findings)
    [[ -z $findings ]] || die "$findings"
}

teardown() {
    [[ ! -p ${OCLGRIND_LOG-} ]] || echo $'\nthe end' 1<>"$OCLGRIND_LOG"
    common_teardown
}
