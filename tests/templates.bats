#!/usr/bin/env bats
# shellcheck disable=SC2016
# Input files in which vars are filled in.
load helpers

job() {
    printf '%s\n' 'workload: command' 'command: [cp, data/in.txt, seen]' 'templates: [data/in.txt]' \
        'vars: {size: [5, 1e3], text: "a {b} $c"}' 'device: cpu' 'ranks: 1' "$@" >job.yaml
    mkdir -p data
}

@test "each run gets its own values, and the file's other braces and bytes stay" {
    job 'files: [.]'
    printf '%s\r\n' $'\xef\xbb\xbfn={size} on {ranks}: {text} \xe9' '${size} $(x) {"a": {"b": {size}}} x{3} {{1,2},{3,4}} }{' \
        '{{size}} ${{HOME}} {{print {size}}} {{1,2}} {{ size }}' >data/in.txt
    cp data/in.txt original
    succeeds job.yaml --out out
    printf '%s\r\n' $'\xef\xbb\xbfn=1e3 on 1: a {b} $c \xe9' '${size} $(x) {"a": {"b": 1e3}} x{3} {{1,2},{3,4}} }{' \
        '{size} ${HOME} {{print 1e3}} {{1,2}} {{ size }}' | cmp - out/runs/002/seen
    grep -aq 'n=5 on' out/runs/001/seen
    cmp original data/in.txt
    [[ $(ls out/runs/001) == seen ]]
}

@test "a folder of templates is filled too, and a script stays executable" {
    job
    printf '#!/bin/sh\necho size {size}\n' >data/run && chmod +x data/run
    succeeds job.yaml templates=data 'command=[sh, -c, data/run]' size=7 'expect=^size 7'
    succeeds job.yaml templates=data command=data/run size=7 'expect=^size 7'
    succeeds job.yaml templates=data/run command=./data/run size=7 'expect=^size 7'
}

@test "an unknown name, or a file that is not text, is refused before anything starts" {
    job
    printf 'one\ntwo {sise}\n' >data/in.txt
    refuses 'in.txt:2: unknown name {sise}' job.yaml
    echo '{size}' | iconv -t UTF-16 >data/in.txt
    refuses 'save it as UTF-8' job.yaml
    echo '{size}' >data/in.txt
    refuses 'in_place' job.yaml in_place=true
    rm data/in.txt
    refuses 'cannot read' job.yaml
    [[ ! -e results ]]
}

@test "a template that has changed cannot be resumed" {
    job
    echo '{size}' >data/in.txt
    succeeds job.yaml --out out
    echo '{size} more' >data/in.txt
    refuses in.txt --resume out
}
