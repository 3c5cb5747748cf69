#!/usr/bin/env bats
# Power, heat and throttling, on the boards that tests/make-board lays out and on a real GPU.

load helpers

RAIL=sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1
ZONE=sys/class/thermal/thermal_zone0

setup() {
    common_setup
    export CLUSTERRUN_SYSROOT=$WORK/root
}

board() {
    rm -rf root
    "$ROOT/tests/make-board" "$1" root
}

# put PATH VALUE: as sysfs does, it never shows half a value.
put() {
    mkdir -p "root/${1%/*}"
    echo "$2" >new && mv new "root/$1"
}

# shell_job 'SHELL COMMANDS': its length, unlike a computation's, does not depend on the machine.
shell_job() {
    printf 'workload: command\ndevice: cpu\nranks: 1\ncommand: [sh, -c, "%s"]\n' "$1" >job.yaml
}

# run_for SECONDS
run_for() {
    shell_job "sleep $1"
    succeeds job.yaml
}

# midway COMMAND...: runs it during a job, which lasts a second before it and a second after.
midway() {
    shell_job "sleep 1; touch $WORK/ready; until test -e $WORK/done; do sleep 0.1; done; sleep 1"
    start job.yaml --json
    within 60 test -e ready
    "$@"
    touch "$WORK/done"
    finish
    exited 0
}

draws() {
    holds ".runs[0].energy | (.watts - $1 | fabs < 1e-6) and .source == \"$2\""
}

@test "each board's total is taken from the right rails, beside its heat and clock" {
    while IFS='|' read -r name watts source heat; do
        board "$name"
        run_for 0.7
        draws "$watts" "$source"
        holds ".runs[0].sensors[0] | [.cpu_celsius, .gpu_celsius, .gpu_mhz, .power_mode] == $heat"
        holds '.runs[0].sensors[0].throttled == false'
    done <<'EOF'
nano|4|Jetson rail POM_5V_IN|[41.5, 40, 640, "5W"]
tx2|9|Jetson rail VDD_IN|[45, 43, 1120, "MAXP_CORE_ARM"]
xavier-nx|11|Jetson rail VDD_IN|[47, 46, 1100, "MODE_15W_2CORE"]
agx-orin|21|Jetson rails VDD_GPU_SOC + VDD_CPU_CV + VIN_SYS_5V0|[52, null, 612, "MODE_30W"]
thor|33.4|Jetson rail VIN|[47, null, 1575, "120W"]
EOF
}

@test "an AGX Xavier's total is all six rails, and part of them is no total" {
    board tx2
    local folders=(root/sys/bus/i2c/drivers/ina3221x/*/*) labels=(GPU CPU SOC CV VDDRQ SYS5V) i
    for i in {0..5}; do echo "${labels[i]}" >"${folders[i / 3]}/rail_name_$((i % 3))"; done
    run_for 0.7
    draws 16.1 'Jetson rails GPU + CPU + SOC + CV + VDDRQ + SYS5V'
    rm -r "${folders[1]}"
    run_for 0.01
    complains 'do not add up to a total'
}

@test "energy is for one repeat, and a node counts once however many ranks it has" {
    board orin-nano
    # At its best speed, a repeat takes a second: twice what the rail needs.
    succeeds "$JOBS/pi.yaml" device=cpu ranks=1 terms=1e7 repeat=21
    succeeds "$JOBS/pi.yaml" device=cpu "terms=$(value '2e7 / .runs[0].seconds.min | floor')" \
        ranks=2 oversubscribe=true repeat=2
    draws 10 'Jetson rail VDD_IN'
    holds '.runs[0] | (.energy.joules / .seconds.median - 10 | fabs < 1e-6)
        and (.energy.work_per_joule * .energy.joules / .settings.terms - 1 | fabs < 1e-9)
        and (.sensors | length == 1) and .sensors[0].joules == .energy.joules'
    complains 'less than the power at the wall'
}

@test "power and heat that change during the run are followed" {
    board orin-nano
    change() {
        put $RAIL/curr1_input 4000
        put $ZONE/temp 71000
        sleep 1
        put $ZONE/temp 60000
    }
    midway change
    holds '.runs[0] | .energy.watts > 11 and .energy.watts < 19.9 and .sensors[0].cpu_celsius == 71'
}

@test "a run too short for the sensor gets null and a hint" {
    board orin-nano
    succeeds "$JOBS/pi.yaml" device=cpu ranks=1 terms=1000 repeat=1
    holds '.runs[0] | .energy == null and .sensors[0].watts == null
        and (.sensors[0].cpu_celsius - 58.3 | fabs < 1e-9)'
    complains 'too short for the power sensor: it needs 500 ms'
}

@test "a missing or failing sensor gives null and the cause, not zero" {
    board orin-nano
    : >root/$RAIL/curr1_input
    run_for 0.7
    holds '.runs[0].energy == null'
    complains 'its power sensor gave no readings'
    rm -r root/sys/bus
    run_for 0.01
    complains 'it has no power sensor'
}

@test "a machine without sensors says nothing about them" {
    mkdir root
    run_for 0.01
    holds '.runs[0] | .energy == null and .sensors[0].throttled == null
        and all(.notes[]; contains("energy") | not)'
}

@test "files that only root may read are named, with the remedy" {
    board nano
    chmod 000 root/sys/bus/i2c/drivers/ina3221x/*/*/in_power*
    local as_user=()
    if ((EUID == 0)); then
        as_user=(setpriv '--bounding-set=-dac_override,-dac_read_search')
        "${as_user[@]}" true || skip 'root cannot give up its right to read everything'
    fi
    capture "${as_user[@]}" "$CLUSTERRUN" "$JOBS/pi.yaml" device=cpu ranks=1 terms=1000 --json
    exited 0
    holds '.runs[0].energy == null'
    complains 'sudo chmod a+r /sys/bus/i2c/drivers/ina3221x/6-0040/iio:device0/*'
}

@test "a node is flagged when the kernel lowers its clocks, but not for its fan" {
    board orin-nano
    put sys/class/thermal/cooling_device0/type pwm-fan
    put sys/class/thermal/cooling_device0/cur_state 3
    put sys/class/thermal/cooling_device1/type cpufreq-cpu0
    put sys/class/thermal/cooling_device1/cur_state 0
    run_for 0.01
    holds '.runs[0].sensors[0].throttled == false'
    midway put sys/class/thermal/cooling_device1/cur_state 2
    holds '.runs[0].sensors[0] | .throttled and .throttled_by == "heat"'
    complains 'throttled from heat'
}

@test "a zone at its passive trip point is throttling, unless that only guards the case" {
    board orin-nano
    put $ZONE/trip_point_0_type passive && put $ZONE/trip_point_0_temp 70000
    put $ZONE/trip_point_1_type passive && put $ZONE/trip_point_1_temp 99000
    put $ZONE/temp 98000
    run_for 0.01
    holds '.runs[0].sensors[0].throttled == false'
    put $ZONE/temp 99000
    run_for 0.01
    holds '.runs[0].sensors[0].throttled'
}

# clock_sags_at MILLIDEGREES
clock_sags_at() {
    rm -f ready "$WORK/done"
    cpu=$("$CLUSTERRUN" plan "$JOBS/pi.yaml" device=cpu ranks=1 --json |
        jq -r '.runs[0].ranks[0].cpus | match("[0-9]+").string')
    clock=sys/devices/system/cpu/cpu$cpu/cpufreq/scaling_cur_freq
    put "$clock" 1500000
    put $ZONE/temp "$1"
    midway put "$clock" 700000
}

@test "a clock that sags on a hot node whose limit is not known is throttling" {
    board xavier-nx
    clock_sags_at 96000
    holds '.runs[0].sensors[0] | .throttled and .cpu_mhz > 700 and .cpu_mhz < 1500'
}

@test "below the chip's limit, a clock that dips is the governor's doing" {
    board orin-nano
    clock_sags_at 96000
    holds '.runs[0].sensors[0] | .throttled == false and .cpu_mhz < 1500'
    # An Industrial module.
    put $ZONE/trip_point_0_type passive && put $ZONE/trip_point_0_temp 112000
    clock_sags_at 105000
    holds '.runs[0].sensors[0] | .throttled == false and .cpu_mhz < 1500'
}

@test "over-current braking is counted, and is throttling when it is more than an idle board's" {
    local brake=sys/class/hwmon/hwmon9
    board orin-nano
    midway put $brake/oc1_event_cnt 1030
    holds '.runs[0].sensors[0] | .over_current_events == 30 and .throttled == false'
    rm ready "$WORK/done"
    put $brake/oc2_throt_en 0
    counts_rise() { put $brake/oc3_event_cnt 93000 && put $brake/oc2_event_cnt 2500; }
    midway counts_rise
    holds '.runs[0].sensors[0] | .over_current_events == 90000 and .throttled_by == "power"'
    complains 'braked 90000 times for drawing too much current'
}

@test "a Thor on another carrier has its module's rails" {
    board thor
    rm -r root/sys/class/hwmon/hwmon5
    run_for 0.7
    draws 21.6 'Jetson rails VDD_GPU + VDD_CPU_SOC_MSS + VIN_SYS_5V0'
}

@test "ranks that the user's mpirun started get null and a hint" {
    board orin-nano
    mpi_run -np 1 "$CLUSTERRUN" "$JOBS/pi.yaml" device=cpu terms=1000 --json
    exited 0
    holds '.runs[0].energy == null'
    complains 'only when clusterrun starts the ranks itself'
}

@test "a real GPU's power, heat and clock are measured" {
    unset CLUSTERRUN_SYSROOT
    needs_gpu
    pi_lasts 2 device=gpu ranks=1
    holds '.nodes[0].board == null' 2>/dev/null || skip 'a Jetson has rails instead of NVML'
    holds '.runs[0] | (.energy.source | startswith("NVML")) and .energy.watts > 5
        and .energy.watts < 2000 and .sensors[0].gpu_celsius > 10 and .sensors[0].gpu_mhz > 100'
}
