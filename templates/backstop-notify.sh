# Deliver the notifications that wait, when our own notifier may not be able to. The rules of backstop.sh apply.

# The text of the JSON field $1, which the field $2 follows, as markup.
field() {
    rest=${json#*\""$1"\": \"}
    rest=$(LC_ALL=C.UTF-8 env printf %b "${rest%%\", \""$2"\": *}" 2>/dev/null)
    while plain=${rest%%[\&\<]*} && [ "$plain" != "$rest" ]; do
        rest=${rest#"$plain"}
        case $rest in
        \&*) printf '%s&amp;' "$plain" ;;
        *) printf '%s&lt;' "$plain" ;;
        esac
        rest=${rest#?}
    done
    printf %s "$rest"
}

# It fails wherever there is no desktop.
show() {
    server=org.freedesktop.Notifications
    busctl --user --timeout=5 call -- "$server" /org/freedesktop/Notifications "$server" Notify 'susssasa{sv}i' \
        harnessgen 0 '' "harnessgen: $(field event harness)" "$(field message reason)" 0 1 urgency y 2 -1 >/dev/null 2>&1
}

# Its words and its output may hold a token, so neither is ever repeated.
run_command() {
    [ -f "$COMMAND" ] || return 0
    set --
    while IFS= read -r line; do
        # The dot keeps the shell from dropping newlines at the end.
        word=$(printf '%b.' "$line")
        set -- "$@" "${word%.}"
    done <"$COMMAND"
    [ $# -gt 1 ] || return 0
    path=${1:+$1:}$PATH:$HOME/.local/bin program=$2
    shift 2
    case $program in
    \~/*) program=$HOME/${program#??} ;;
    esac
    printf '%s\n' "$json" | PATH=$path timeout --signal=KILL 15 "$program" "$@" >/dev/null 2>&1 ||
        echo "A notification was not delivered: notify_command ended with status $?."
}

taken=yes
while [ "$taken" ]; do
    taken=
    for file in "$SPOOL"/*.json; do
        # Whoever removes the file delivers it, so that it is told once.
        [ -f "$file" ] && json=$(cat "$file" 2>/dev/null) && rm "$file" 2>/dev/null || continue
        taken=yes
        show
        run_command
    done
done
