#!/usr/bin/env bats
# What the report shows of an N-body run.
load helpers
load nbody

CUBE=("$JOBS/nbody-cube.yaml" oversubscribe=true)

needs_gnuplot() {
    command -v gnuplot >/dev/null || skip 'gnuplot is not installed'
}

# frame N: the bodies' x and y, a line each, in that frame of the first run.
frame() {
    value ".runs[0].frames[$1]" | awk '{ for (i = 5; i < NF; i += 2) print $2 + $i * $4, $3 + $(i + 1) * $4 }'
}

# frame_shows N TABLE TOLERANCE
frame_shows() {
    paste <(frame "$1") <(rows "$2") | awk -v most="$3" '
        NF != 9 || ($1 - $4) ^ 2 + ($2 - $5) ^ 2 > most ^ 2 { wrong++ }
        END { exit NR == 0 || wrong > 0 }' || die "frame $1 does not show $2"
}

# frames_are_true KEY=VALUE...: of 64 steps of the cube, against its snapshots.
frames_are_true() {
    rm -rf out
    succeeds "${CUBE[@]}" steps=64 dt=0.02 snapshot_every=16 --out out "$@"
    holds '.runs[0].frames | length == 33'
    frame_shows 8 out/snapshot-000016.txt 0.008
    frame_shows 24 out/snapshot-000048.txt 0.008
    frame_shows 32 out/snapshot-000064.txt 0.008
}

# Under 32 steps a run takes no frames, so two such runs in a row are the one to compare with.
frames_change_no_bit() {
    rm -rf short
    succeeds "${CUBE[@]}" steps=62 output=framed.txt "$@"
    holds '.runs[0].frames | length == 32'
    succeeds "${CUBE[@]}" steps=31 snapshot_every=31 output=plain.txt --out short "$@"
    holds '.runs[0].frames == null'
    succeeds --resume short steps=62
    holds '.runs[0].frames == null'
    cmp framed.txt plain.txt
}

@test "the figure eight gets three trails, through the bodies' true places" {
    needs_gnuplot
    succeeds "${FIGURE8[@]}" device=cpu snapshot_every=50 repeat=2 --out out
    holds '.runs[0].frames | length == 251'
    frame_shows 25 out/snapshot-000100.txt 2e-4
    frame_shows 250 out/snapshot-001000.txt 2e-4
    [[ $(grep -vc '^#' out/plots/positions.dat) == 251 ]]
    [[ $(grep -c 'with lines linewidth 1 ' out/plots/positions.gp) == 3 ]]
    grep -q 'From time 0 to 6.326' out/report.html
}

@test "orbits that the frames cannot follow are dotted" {
    needs_gnuplot
    succeeds "${FIGURE8[@]}" device=cpu steps=60000 max_energy_drift=1e-3 --out out
    [[ $(grep -c 'with lines' out/plots/positions.gp) == 0 ]]
    grep -q 'are dotted' out/report.html
}

@test "frames show the bodies as the snapshots have them, on one rank or several" {
    frames_are_true device=cpu ranks=1 bodies=200
    frames_are_true device=cpu ranks=3 bodies=600 precision=double warmup=1
}

@test "frames change no bit, whether they are taken in the run or in a replay" {
    frames_change_no_bit device=cpu ranks=1 bodies=200
    frames_change_no_bit device=cpu ranks=2 bodies=4000
}

@test "GPU: frames are true and change no bit, with fused steps and with tiles" {
    needs_gpu
    frames_are_true device=gpu ranks=1 bodies=200
    frames_change_no_bit device=gpu ranks=1 bodies=200
    frames_change_no_bit device=gpu ranks=1 bodies=100000
}

@test "twenty snapshots give an animation, in a page that needs no other file and no script" {
    needs_gnuplot
    succeeds "${CUBE[@]}" device=cpu bodies=200 steps=20 dt=0.05 snapshot_every=1 --out out
    grep -q '200 of them, at 21 moments from time 0 to 1,' out/report.html
    grep -q "<animate attributeName='d'" out/report.html out/plots/frames.svg
    [[ $(grep -cE '<script|<img| src=|href="[^#]' out/report.html) == 0 ]]
    # The first and the last frame are held, and a viewer that cannot animate gets the last.
    [[ $(grep -oE 'M-?[0-9]+ -?[0-9]+h0' out/plots/frames.svg | wc -l) == $((200 * 24)) ]]
}

@test "a sweep keeps one run's frames, and draws that run" {
    needs_gnuplot
    succeeds "${CUBE[@]}" device=cpu bodies=200 steps=5,40,50 --out out
    holds '[.runs[] | has("frames")] == [false, true, false]'
    [[ $(grep -c '<figcaption>run 2: steps=40' out/report.html) == 3 ]]
}

@test "a resumed run's pictures say where they start, and draw nothing before it" {
    needs_gnuplot
    succeeds "${CUBE[@]}" device=cpu bodies=200 steps=100 --out out
    succeeds --resume out steps=300
    holds '.runs[0] | (.frames[0] | startswith("0.5 ")) and .energies[0][0] >= 0.5'
    [[ $(grep -c 'resumed at step 100, and earlier steps are not shown' out/report.html) == 2 ]]
    grep -q 'from time 0.5 to 1.5' out/report.html
}

@test "an axis has room for its labels, however flat, small or far the bodies lie" {
    needs_gnuplot
    for bodies in '-1 0,1 1e-9' '0 -1,0 1' '8e3 8e3,8000.001 8e3' '-1.5e11 0,7.8e11 1e11' '0 0' '1e-30 0,3e-30 0'; do
        tr , '\n' <<<"$bodies" | awk '{ print 1, $1, $2, 0, 0, 0, 0 }' >bodies.txt
        rm -rf out
        succeeds "$JOBS/nbody.yaml" device=cpu ranks=1 input=bodies.txt steps=0 --out out
        # Each label as "X Y ANCHOR TEXT", with a letter 8 pixels wide and 14 high.
        tr -d '\n' <out/plots/positions.svg | sed 's/<g transform="translate(/\n/g' |
            sed -nE 's/^([0-9.]+),([0-9.]+)\)[^>]*text-anchor="([a-z]+)">\s*<text>(<tspan[^>]*>)?([^<]+).*/\1 \2 \3 \5/p' >labels
        awk '{ width = 8 * length($4); right[NR] = $1 + ($3 == "end" ? 0 : width / 2); left[NR] = right[NR] - width; y[NR] = $2
               for (i = 1; i < NR; i++) if (left[i] < right[NR] && left[NR] < right[i] && (y[i] - $2) ^ 2 < 14 ^ 2) meet++ }
            END { exit NR < 5 || meet > 0 }' labels || die "labels meet for $bodies: $(cat labels)"
    done
}

@test "damaged frames are left out of the report" {
    needs_gnuplot
    succeeds "${CUBE[@]}" device=cpu bodies=200 steps=32 --out out
    for damage in '.[3] = 7' '.[3] += " 1"' '.[3] += " 1 2"' '.[3] = .[2]' '.[0] = "0 0 0 1e308 9 9"' '{}'; do
        jq ".runs[0].frames |= ($damage)" out/result.json >damaged.json
        rm -rf page
        capture "$CLUSTERRUN" report damaged.json --out page
        exited 0
        [[ -s page/plots/positions.svg && ! -e page/plots/frames.svg ]]
    done
}
