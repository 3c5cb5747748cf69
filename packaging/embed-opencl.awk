# awk -f embed-opencl.awk src/workloads/A/B.cl: C that defines the text `A_B_cl`. The nodes have no
# source files, so each of ours that it includes is put in its place, once.

function embed(file,    line, parts) {
    if (seen[file]++)
        return
    while ((getline line <file) > 0) {
        if (line ~ /^#include "/) {
            split(line, parts, "\"")
            embed("src/" parts[2])
        } else if (line !~ /^#pragma once/) {
            gsub(/[\\"]/, "\\\\&", line)
            print "\"" line "\\n\""
        }
    }
}

BEGIN {
    name = ARGV[1]
    sub(/^src\/workloads\//, "", name)
    gsub(/[\/.]/, "_", name)
    print "const char " name "[] ="
    embed(ARGV[1])
    print ";"
}
