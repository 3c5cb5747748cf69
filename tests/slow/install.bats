#!/usr/bin/env bats
# Installs from a clone of the last commit, which is then deleted.
load ../helpers

# Leaves the clone in ./checkout, built without optimisation to save time.
clone_and_build() {
    git -C "$ROOT" rev-parse HEAD &>/dev/null || skip 'this is not a git checkout'
    unset MAKEFLAGS MAKELEVEL BUILD CUDA CFLAGS LDFLAGS PREFIX DESTDIR
    git clone -q "file://$ROOT" checkout
    make -s -C checkout -j"$("$ROOT/scripts/build-jobs")" CUDA=0 CFLAGS=-O0 >/dev/null
}

# runs_from PREFIX
runs_from() {
    mkdir "$WORK/elsewhere" && cd "$WORK/elsewhere" || return
    PATH=$1/bin:$PATH capture clusterrun "$1/share/clusterrun/jobs/pi.yaml" ranks=2 oversubscribe=true terms=1e6
    exited 0
    holds '.runs[0].verified' results/pi-latest/result.json
    PATH=$1/bin:$PATH capture clusterrun bench time=1s workload=pi device=cpu
    exited 0
    grep -q Gterms results/bench-latest/card.md
    grep -q _complete "$1/share/bash-completion/completions/clusterrun"
    MANPATH=$1/share/man MANWIDTH=200 capture man --warnings clusterrun
    exited 0
    prints 'share/clusterrun/jobs/pi.yaml'
    [[ ! -s $WORK/.err ]] || die 'the man page has faults'
}

@test "make install keeps what was built, works without the checkout, and uninstalls" {
    clone_and_build
    cp checkout/build/clusterrun built
    (umask 077 && make -s -C checkout install PREFIX="$WORK/my tools")
    cmp built 'my tools/bin/clusterrun'
    [[ -z $(find 'my tools' ! -perm -o=r) ]]

    cp -r checkout/jobs shipped
    make -s -C checkout/jobs/gpu/porting nbody-threads
    make -s -C checkout install DESTDIR="$WORK/stage" PREFIX=/opt/x
    grep -q /opt/x/share/clusterrun stage/opt/x/share/man/man1/clusterrun.1
    diff -r -x .gitignore shipped stage/opt/x/share/clusterrun/jobs
    touch stage/opt/x/bin/other
    make -s -C checkout uninstall DESTDIR="$WORK/stage" PREFIX=/opt/x
    [[ $(find stage -type f -o -name '*clusterrun*') == stage/opt/x/bin/other ]]

    rm -rf checkout
    runs_from "$WORK/my tools"
}

@test "the package's dependencies are met here, and it works without the checkout" {
    command -v dpkg-shlibdeps >/dev/null || skip 'dpkg-dev is not installed'
    clone_and_build
    make -s -C checkout deb
    mv checkout/build/clusterrun_*.deb package.deb
    rm -rf checkout
    capture dpkg-deb --field package.deb Depends
    for needed in libc6 libopenmpi libhwloc libyaml libjansson libgomp openmpi-bin libopenblas; do
        prints "$needed"
    done
    # Into a folder, against a copy of the list of this machine's packages.
    mkdir -p root/var/lib/dpkg/{info,updates}
    cp /var/lib/dpkg/status root/var/lib/dpkg
    cp /var/lib/dpkg/info/format root/var/lib/dpkg/info
    PATH=$PATH:/usr/sbin:/sbin capture dpkg --root="$WORK/root" --log=/dev/null --force-not-root \
        --path-include='*' --no-triggers --install package.deb
    exited 0
    runs_from "$WORK/root/usr"
}
