#!/usr/bin/env bats
# CI fails on a skip that it does not expect. The real scripts run here on a tiny project.
load helpers

# project 'REASON OF A BATS TEST' 'STATEMENT OF A UNIT TEST' ['REASON OF A JETSON CHECK']
project() {
    mkdir -p scripts tests/unit
    cp -r "$ROOT/.ci" .
    cp "$ROOT"/scripts/{test,test-sanitized,build-jobs} scripts
    cp "$ROOT/tests/unit/unit.h" tests/unit
    echo '#!/bin/sh' | tee scripts/lint >scripts/packages
    printf '%s\n' '#!/bin/sh' "echo 'ok - old: a part${3:+ # skip $3}'" >scripts/check-jetson
    printf '%s\n' '#!/bin/sh' "echo 'ok - another version'" >scripts/check-versions
    chmod +x scripts/*
    # shellcheck disable=SC2016
    printf '%s\n' 'BUILD ?= build' 'all baselines print-MPIRUN: ; @:' \
        'unit-tests: ; mkdir -p $(BUILD)/tests/unit && gcc tests/unit/a_test.c -lcmocka -o $(BUILD)/tests/unit/a_test' >Makefile
    printf '@test "%s" {\n%s\n}\n' passes true 'a command' "skip '$1'" >tests/a.bats
    printf '%s\n' '#include "unit.h"' "TEST(a_unit) { $2; }" 'int main(void) {' \
        'const struct CMUnitTest tests[] = {cmocka_unit_test(a_unit)};' \
        'return cmocka_run_group_tests(tests, NULL, NULL); }' >tests/unit/a_test.c
}

# Without the settings of the run that this test is part of, or Bats's own folder on the PATH.
afresh() {
    capture env -i PATH="${PATH//$BATS_LIBEXEC:/}" HOME="$HOME" ${CPATH:+"CPATH=$CPATH"} \
        ${LIBRARY_PATH:+"LIBRARY_PATH=$LIBRARY_PATH"} ${LD_LIBRARY_PATH:+"LD_LIBRARY_PATH=$LD_LIBRARY_PATH"} "$@"
}

@test "CI passes with the skips that it expects, and shows their reasons" {
    project 'fewer than 4 cores' 'skip_because("no usable GPU")' 'needs hwloc 2.4'
    afresh .ci/run
    exited 0
    prints 'a_unit # skip no usable GPU'
    prints '2 passed, 0 failed, 3 skipped'
}

@test "CI fails on any other reason, and on none" {
    project 'fewer than 2 cores' 'skip_because("no usable GPU, it seems")'
    afresh .ci/run
    exited 1
    prints 'a command was skipped unexpectedly: fewer than 2 cores'
    prints 'a_unit was skipped unexpectedly: no usable GPU, it seems'
    project '' '_skip(__FILE__, __LINE__)'
    afresh .ci/run
    exited 1
    prints '1 passed, 2 failed, 0 skipped'
}

@test "CI fails when a toolchain's checks are skipped" {
    project 'no usable GPU' '' 'micromamba is not installed'
    afresh .ci/run
    exited 1
    prints 'old: a part was skipped unexpectedly: micromamba is not installed'
}

@test "a plain scripts/test only reports skips" {
    project 'NumPy is not installed' 'skip_because("a whim")'
    afresh scripts/test
    exited 0
    prints '1 passed, 0 failed, 2 skipped'
}
