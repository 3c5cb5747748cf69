# shellcheck shell=bash
# Made-up machines as hwloc XML, for what a synthetic description cannot say: GPUs near sockets,
# uneven cores, offline CPUs and kinds of core.

has_hwloc() {
    local version
    version=$("$CLUSTERRUN" plan "$JOBS/pi.yaml" device=cpu --json | jq -r '.nodes[0].versions.hwloc')
    printf '%s\n' "$1" "$version" | sort -CV
}

needs_hwloc() {
    has_hwloc "$1" || skip "needs hwloc $1"
}

# cpu_mask WORD...: of the CPUs that the cores among these words have.
cpu_mask() {
    local word cpu mask=0
    for word in "${@#fast:}"; do
        [[ $word == [0-9]* ]] || continue
        for cpu in ${word//,/ }; do mask=$((mask | 1 << cpu)); done
    done
    printf '0x%08x' "$mask"
}

# open_object TYPE INDEX CPU_MASK NUMA_MASK [MASK_WITH_OFFLINE_CPUS], in XML format $format.
open_object() {
    printf '<object type="%s" os_index="%d" cpuset="%s" complete_cpuset="%s"' "$1" "$2" "$3" "${5:-$3}"
    printf ' nodeset="0x%08x" complete_nodeset="0x%08x"' "$4" "$4"
    if [[ $format == 1 || $1 == Machine ]]; then
        printf ' allowed_cpuset="%s" allowed_nodeset="0x%08x"' "$3" "$4"
    fi
    if [[ $format == 1 ]]; then printf ' online_cpuset="%s"' "$3"; fi
    echo '>'
}

# pci_device BUS 'CLASS [VENDOR:DEVICE]' [OS_DEVICE], under a host bridge of its own.
pci_device() {
    printf '<object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[%02x-%02x]">\n' "$1" "$1"
    printf '<object type="PCIDev" pci_busid="0000:%02x:00.0" pci_type="%s [0000:0000] a1">\n' "$1" "$2"
    [[ -z ${3-} ]] || echo "<object type=\"OSDev\" name=\"$3\" osdev_type=\"5\"/>"
    echo '</object></object>'
}

# socket INDEX WORD...
socket() {
    local word cpu cpus numa=$((1 << $1))
    cpus=$(cpu_mask "${@:2}")
    # Format 1 has the memory above the socket, and format 2 inside it.
    if [[ $format == 1 ]]; then
        open_object NUMANode "$1" "$cpus" $numa && open_object Package "$1" "$cpus" $numa
    else
        open_object Package "$1" "$cpus" $numa && open_object NUMANode "$1" "$cpus" $numa
        echo '</object>'
    fi
    for word in "${@:2}"; do
        serial=$((serial + 1))
        case $word in
        gpu) pci_device "$serial" '0302 [10de:1db8]' ;;
        radeon) pci_device "$serial" '0300 [1002:747e]' opencl0d0 ;;
        nvswitch) pci_device "$serial" '0680 [10de:1ac2]' ;;
        vga) pci_device "$serial" '0300 [1a03:2000]' ;;
        *)
            [[ $word != fast:* ]] || fast+=("$word")
            word=${word#fast:}
            open_object Core "$serial" "$(cpu_mask "$word")" $numa
            for cpu in ${word//,/ }; do
                open_object PU "$cpu" "$(cpu_mask "$cpu")" $numa && echo '</object>'
            done
            echo '</object>'
            ;;
        esac
    done
    echo '</object>'
    if [[ $format == 1 ]]; then echo '</object>'; fi
}

# make_topology 'WORD...'...: writes machine.xml, with a socket and its memory for each argument.
#   2,10            a core with these hardware threads; CPUs up to 31 that no core has are offline
#   fast:2,10       the same, of the faster kind (hwloc 2.4)
#   gpu             an NVIDIA GPU
#   radeon          an AMD GPU with an OpenCL driver
#   nvswitch, vga   NVIDIA's but no GPU, and a display that is not NVIDIA's
# shellcheck disable=SC2048,SC2086 # the arguments are split into their words
make_topology() {
    local format=1 serial=0 index=0 fast=() words cpus
    if has_hwloc 2.0; then format=2; fi
    cpus=$(cpu_mask $*)
    {
        echo '<?xml version="1.0" encoding="UTF-8"?>'
        if [[ $format == 1 ]]; then echo '<topology>'; else echo '<topology version="2.0">'; fi
        open_object Machine 0 "$cpus" $(((1 << $#) - 1)) 0xffffffff
        for words; do
            socket $index $words
            index=$((index + 1))
        done
        echo '</object>'
        if ((${#fast[@]})); then
            printf '<cpukind cpuset="0x%08x" forced_efficiency="%d"/>\n' \
                $((cpus & ~$(cpu_mask "${fast[@]}"))) 0 "$(cpu_mask "${fast[@]}")" 1
        fi
        echo '</topology>'
    } >machine.xml
}
