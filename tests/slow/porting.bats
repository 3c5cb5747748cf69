#!/usr/bin/env bats
# Programs that need more than the quick suites install: the porting example, PyTorch and CuPy.
load ../helpers

copy_example() {
    cp "$JOBS"/gpu/porting/{Makefile,main.c,nbody.{h,c,cu,cpp,f90},porting.yaml} .
}

# build ARGUMENT...: in the current folder, with no warnings. What make said stays in make.log.
build() {
    capture make -s -j2 "$@"
    exited 0
    [[ ! -s .err ]] || die 'the example does not build without warnings'
    cp .out make.log
}

# needs_variants NAME...: after build.
needs_variants() {
    local variant reason
    for variant; do
        if reason=$(grep "^skipped $variant:" make.log); then skip "${reason#skipped }"; fi
    done
}

# on_the_cpu JOB KEY=VALUE...: the count of bodies leaves every kind of tile ragged.
on_the_cpu() {
    capture "$CLUSTERRUN" "$@" device=cpu threads=1 bodies=1003 repeat=1 --json
}

# shellcheck disable=SC2016
energies_agree() {
    holds '.runs[0].answer as $built_in | [.runs[] | .verified and (.answer.energy_end - $built_in.energy_end | fabs < 1e-6)]
        | length > 1 and all'
}

# The total is the same after any number of steps, but the kinetic energy is not.
motions_agree() {
    holds '[.runs[1:][].answer.kinetic] | min > 0 and max / min < 1.0001'
}

variants_are() {
    holds "[.runs[1:][].settings.vars.variant] | join(\" \") == \"$*\""
}

@test "the example solves the built-in N-body's problem, and its check catches wrong forces" {
    copy_example
    build nbody-threads
    on_the_cpu porting.yaml variant=threads
    exited 0
    energies_agree
    sed -i 's/ax += pull \* dx/ax += 2 * pull * dx/' nbody.c
    build nbody-threads
    on_the_cpu porting.yaml variant=threads
    exited 1
    complains 'the energy drifted'
}

@test "a variant whose compiler is missing is skipped by name, and the study runs the rest" {
    copy_example
    build NVC= NVCXX= NVCC=no-such-nvcc FC=no-such-gfortran CXX=no-such-g++ offload=-fno-such-option
    for variant in cuda openacc openmp fortran stdpar-gpu stdpar-cpu; do
        prints "skipped $variant: it needs "
    done
    on_the_cpu nbody-study.yaml
    exited 0
    variants_are threads
}

@test "let run on the host, the variants agree with the built-in N-body, in the released job too" {
    copy_example
    sed -i 's/if (lacks_gpu())/if (0)/' main.c
    build NVC= NVCXX= NVCC= offload=-foffload=disable
    needs_variants openacc fortran stdpar-cpu
    on_the_cpu nbody-study.yaml
    exited 0
    variants_are openacc openmp fortran threads stdpar-cpu
    energies_agree
    motions_agree
    grep -qE ' stdpar-cpu +1003 +10 +ok ' results/nbody-study-latest/report.txt

    cp "$ROOT/tests/released/jobs/gpu/porting/porting.yaml" .
    on_the_cpu porting.yaml
    exited 0
    variants_are openacc openmp threads
    energies_agree
}

@test "a GPU variant that finds no GPU fails, and GCC spreads every Fortran loop over the GPU" {
    copy_example
    build NVC= NVCXX= CXX=no-such-g++ FFLAGS=-fopt-info-optimized-omp=loops.txt
    needs_variants cuda openacc fortran
    on_the_cpu nbody-study.yaml
    exited 3
    variants_are cuda openacc openmp fortran threads
    holds '[.runs[].status] == ["ok", "failed", "failed", "failed", "failed", "ok"]'
    holds '[.runs[1:5][].reason | test("fall back to the host")] | all'
    # Otherwise the answer is still right, but comes from one GPU thread.
    [[ $(grep -c 'OpenACC gang' loops.txt) == "$(grep -c '^ *do concurrent' nbody.f90)" ]]
}

@test "all variants agree with the built-in CUDA N-body, in one report" {
    needs_gpu
    copy_example
    build
    needs_variants cuda
    succeeds nbody-study.yaml bodies=4099 repeat=1
    energies_agree
    motions_agree
    holds '[.runs[] | (.ranks[0].device == "cpu") == (.settings.vars.variant | . == "threads" or . == "stdpar-cpu")] | all'
    grep -qE ' cuda .* ok ' results/nbody-study-latest/report.txt
}

shares_a_gpu() {
    needs_gpu
    python3 -c "import importlib.util as u; exit(not (u.find_spec('$1') and u.find_spec('mpi4py')))" ||
        skip "$1 or mpi4py is not installed"
    printf '%s\n' 'workload: command' "command: [python3, shared_gpu.py, $1]" \
        "files: [$ROOT/tests/programs/shared_gpu.py]" 'device: gpu' 'ranks_per_gpu: 2' \
        "metrics: {total: 'total (\\S+)', seconds: 'in (\\S+) s'}" 'expect: one GPU is shared' >job.yaml
    CUDA_VISIBLE_DEVICES=0 succeeds job.yaml
    holds '.runs[0] | .verified and .answer.total == 5 and [.ranks[].gpu] == [0, 0]'
    nothing_is_left
}

@test "two PyTorch ranks share a GPU" {
    shares_a_gpu torch
}

@test "two CuPy ranks share a GPU" {
    shares_a_gpu cupy
}
