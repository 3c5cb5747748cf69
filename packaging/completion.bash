# shellcheck shell=bash
# Completion for clusterrun. The program knows its commands, keys and values; bash adds the files.

_clusterrun() {
    local line=${COMP_LINE:0:COMP_POINT} words word
    read -ra words <<<"$line"
    [[ $line != *[[:space:]] ]] || words+=('')
    local typed=${words[-1]} program=${words[0]/#\~\//$HOME/}
    # Bash cuts words at = and :, and replaces only the last piece.
    local kept=''
    [[ $typed != *[=:]* ]] || kept=${typed%"${typed##*[=:]}"}
    COMPREPLY=()
    while read -r word; do
        COMPREPLY+=("${word#"$kept"}")
    done < <("$program" _complete "${words[@]}" 2>/dev/null | sort -u)
    if [[ ${#COMPREPLY[@]} == 1 && ${COMPREPLY[0]} == *[=.] ]]; then
        compopt -o nospace 2>/dev/null
    fi
    # With no other offer, -o default does this.
    if ((${#COMPREPLY[@]})) && [[ $typed != *=* && $typed != -* ]]; then
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$typed")
    fi
    return 0
}

complete -o default -F _clusterrun clusterrun
