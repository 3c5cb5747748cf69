#!/usr/bin/env bats
# Job files, cluster files, tables and arrays, as people and their programs save them.
load helpers
load numpy

MACHINE=(--topology 'core:2 pu:1')
NBODY=("$JOBS/nbody.yaml" device=cpu ranks=1 steps=1)

# saved_as ENCODING LINE_END LINE...: with a byte order mark.
saved_as() {
    { printf '\xef\xbb\xbf' && printf "%s$2" "${@:3}"; } | iconv -f UTF-8 -t "$1"
}

@test "every text file is read in the encoding that its mark states, with any line ends" {
    local form
    for form in 'UTF-8 \r' 'UTF-16LE \r\n' 'UTF-16BE \n' 'UTF-32LE \r'; do
        local as=(saved_as "${form% *}" "${form#* }")
        "${as[@]}" '# ☉' 'workload: nbody' 'input: stars.txt' 'name: café' 'ranks_per_node: 1' >job.yaml
        "${as[@]}" 'Étoiles' $'m\tx\ty\tz\tvx\tvy\tvz' '1 0 0 0 0 0 0' '1 −1 0 0 0 0 0' >stars.txt
        "${as[@]}" '# lab' 'a slots=1' b >hosts
        "${as[@]}" '# lab' 'nodes: [a, b]' 'user: me' >cluster.yaml
        for cluster in hosts cluster.yaml; do
            succeeds plan job.yaml "${MACHINE[@]}" --cluster "$cluster"
            holds '.name == "café" and [.nodes[].host] == ["a", "b"] and .runs[0].settings.bodies == 2'
        done
    done
}

@test "an encoding is never guessed, and a fault in one is named with its line" {
    local plan=(plan "$JOBS/pi.yaml" "${MACHINE[@]}" --cluster hosts)
    echo a | iconv -t UTF-16LE >hosts
    refuses 'hosts:1:2: this is not plain text, or is UTF-16 with no byte order mark' "${plan[@]}"
    { saved_as UTF-16LE '\r\n' a b && echo cd; } >hosts
    refuses 'hosts:3:4: the file starts as UTF-16LE, but is cut short or goes on as' "${plan[@]}"
    printf 'a\xc2\xa0slots=2\n' >hosts
    refuses 'it holds a character that is not ASCII' "${plan[@]}"
    printf 'workload: pi\r\tterms: 5\r' >job.yaml
    refuses 'job.yaml:2:1: a tab is used as indentation' job.yaml
    mkfifo pipe
    refuses 'pipe is a pipe or device' plan "${NBODY[@]}" "${MACHINE[@]}" input=pipe
}

@test "a UTF-16 table with a title and a count gives the orbits of the plain one" {
    local rows=('1 0 0 0 0 0 0' '1e-3 1 0 0 0 1 0' '1e-3 2 0 0 0 0.7 0')
    printf '%s\n' "${rows[@]}" >plain.txt
    saved_as UTF-16LE '\r\n' 'Planets, 2024' 3 'm x y z vx vy vz' "${rows[@]}" >saved.txt
    succeeds "$JOBS/nbody.yaml" device=cpu ranks=2 oversubscribe=true input=plain.txt,saved.txt \
        output=end.txt --out out
    cmp out/runs/{001,002}/end.txt
}

# table HEADER ROW...: a row is what stands before m and x.
table() {
    { echo "$1" && printf '%s 0 0 0 0 0\n' "${@:2}"; } >t.txt
}

warns() {
    succeeds plan "${NBODY[@]}" "${MACHINE[@]}" input=t.txt
    holds "[.runs[0].warnings[] | select(contains(\"t.txt: \"))] | $1"
}

@test "a table that lists each body for every date is refused, and a hint of that is a warning" {
    local columns='m x y z vx vy vz'
    table "Name JD $columns" 'Sun 1 1 0' 'Rock 1 0.1 1' 'Sun 2 1 0.01' 'Rock 2 0.1 1.1'
    refuses 't.txt: line 2 and line 4 have the same name and different dates' "${NBODY[@]}" input=t.txt
    table '' 'Sun 1 0' 'Rock 0.1 1' 'Sun 1 0.01' 'Rock 0.1 1.1'
    warns '.[0] | contains("line 2 and line 4 have the same name or id")'
    table "date $columns" '2024-01-01 1 0' '2024-01-02 1 0.01'
    warns '.[0] | contains("line 2 and line 3 are of different dates")'
    table '' '1 0' '0.1 1' '1 -0' '0.1 1.1'
    succeeds "${NBODY[@]}" input=t.txt --out out
    grep 'warning: .*t.txt: line 2 and line 4 have the same place and mass' out/report.txt
}

@test "labels that repeat, and test particles from one place, still run" {
    local columns='m x y z vx vy vz'
    table "name time $columns" 'star 1 1 0' 'star 1 1 1' 'gas 1 1 2' 'gas 2 1 3'
    warns 'length == 1'
    table "id date kind $columns" '1 2024 star 1 0' '2 2024 star 1 1'
    warns 'length == 0'
    table '' '-1 1 0' '-1 0 1' '-1 0 1'
    warns 'length == 0'
}

@test "matmul and eigen take integers in double precision, and float16 in single" {
    needs_numpy
    numpy <<'END'
a = np.random.randint(0, 60, (3, 6, 6))
a += a.swapaxes(1, 2)
for name, dtype, order in ('i1', 'i1', 'F'), ('u8', '>u8', 'C'), ('f2', '>f2', 'F'):
    np.save(name, np.asarray(a if name == 'u8' else a - 50, dtype, order))
np.save('skew', np.array([[1, 10**15], [10**15 + 1, 1]]))
np.save('huge', np.array([[1, 2], [2, 2**53 + 1]]))
np.save('rounded', np.array([[1, 1], [1.001, 1]], 'f2'))
END
    local one=(device=cpu ranks=1 repeat=1)
    succeeds "$JOBS/matmul.yaml" "${one[@]}" a=u8.npy,f2.npy b=f2.npy output=c.npy --out product
    succeeds "$JOBS/eigen.yaml" "${one[@]}" input=i1.npy,f2.npy output=w.npy --out values
    numpy <<'END'
b = np.load('f2.npy').astype(float)
for run, a, dtype in ('001', 'u8', 'f8'), ('002', 'f2', 'f4'):
    c, w = np.load('product/runs/%s/c.npy' % run), np.load('values/runs/%s/w.npy' % run)
    assert c.dtype == w.dtype == dtype and (c == np.load(a + '.npy').astype(float) @ b).all()
    assert abs(w - np.linalg.eigvalsh(b)).max() < 1e4 * np.finfo(dtype).eps
END
    local plan=(plan "$JOBS/eigen.yaml" "${MACHINE[@]}")
    succeeds "${plan[@]}" input=rounded.npy
    refuses 'not symmetric' "${plan[@]}" input=skew.npy
    refuses 'element [1, 1] is an integer past 2^53' "${plan[@]}" input=huge.npy
}

@test "a file may stand in a folder of files only under a name that is free, or its own" {
    mkdir -p job/data other
    touch job/data/a job/b other/b other/c
    echo '{workload: command, command: [true], files: [., data/a, "../other/{f}"], vars: {f: c}}' >job/job.yaml
    succeeds plan job/job.yaml "${MACHINE[@]}"
    refuses "would both be b in the run's folder" plan job/job.yaml "${MACHINE[@]}" f=c,b
}
