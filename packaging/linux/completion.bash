# shellcheck shell=bash
# Bash completion for tensorbench. The program lists the candidates, so plugins complete too.
_tensorbench() {
    local word=${COMP_WORDS[COMP_CWORD]} context=()
    if ((COMP_CWORD > 1)); then
        context=("${COMP_WORDS[1]}")
        [[ $word == -* ]] || context+=("${COMP_WORDS[COMP_CWORD - 1]}")
    fi
    local candidate
    COMPREPLY=()
    while IFS= read -r candidate; do
        if [[ -n $candidate && $candidate == "$word"* ]]; then COMPREPLY+=("$candidate"); fi
    done < <("${COMP_WORDS[0]}" complete "${context[@]}" 2>/dev/null)
}
complete -o default -F _tensorbench tensorbench
