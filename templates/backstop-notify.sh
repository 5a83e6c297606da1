# Deliver the notifications that wait, when our own notifier cannot. The rules of backstop.sh apply, but for `phone`.
# It keeps the spool as store/spool.py does: NAME.CHANNEL says that a channel is done with NAME.json.

# The JSON of the field $1, which the field $2 follows.
raw() {
    rest=${json#*\""$1"\": }
    printf %s "${rest%%, \""$2"\": *}"
}

# Its text, or nothing for null.
text() {
    rest=$(raw "$1" "$2")
    [ "$rest" != null ] || return 0
    rest=${rest#?}
    LC_ALL=C.UTF-8 env printf %b "$(replaced "${rest%?}" '\"' '"')" 2>/dev/null
}

# $1, with $3 for each $2.
replaced() {
    rest=$1
    while plain=${rest%%"$2"*} && [ "$plain" != "$rest" ]; do
        printf %s%s "$plain" "$3"
        rest=${rest#"$plain$2"}
    done
    printf %s "$rest"
}

# It fails wherever there is no desktop, which matters only if there is no hook either.
desktop() {
    server=org.freedesktop.Notifications
    body=$(replaced "$(replaced "$(text message reason)" '&' '&amp;')" '<' '&lt;')
    busctl --user --timeout=5 call -- "$server" /org/freedesktop/Notifications "$server" Notify 'susssasa{sv}i' \
        harnessgen 0 '' "harnessgen: $(text event harness)" "$body" 0 1 urgency y 2 -1 >/dev/null 2>&1 ||
        [ -f "$HOOKS/notify_command" ] || [ -f "$HOOKS/notify" ] || [ -f "$PHONE" ]
}

# Gives $1 to the channel's program. Its words and its output may hold a token, so neither is ever repeated.
run() {
    input=$1
    set --
    while IFS= read -r line; do
        # The dot keeps the shell from dropping newlines at the end.
        word=$(printf '%b.' "$line")
        set -- "$@" "${word%.}"
    done <"$HOOKS/$channel"
    [ $# -gt 3 ] || return 1
    limit=$1 events=$2 path=${3:+$3:}$PATH:$HOME/.local/bin program=$4
    shift 4
    case " $events " in
    '  ' | *" $ours "* | *" $event "*) ;;
    *) return 0 ;;
    esac
    case $program in
    \~/*) program=$HOME/${program#??} ;;
    esac
    printf '%s\n' "$input" | PATH=$path timeout --signal=KILL "$limit" "$program" "$@" >/dev/null 2>&1 && return
    echo "A notification waits: $channel ended with status $?."
    return 1
}

notify_command() {
    run "$json"
}

# As services/notify_hook.py, less the cooldown and the fields that come from the state.
notify() {
    ours=$(text event harness)
    event=$ours state=
    for row in $NAMES; do
        case $row in
        "$ours":*) row=${row#*:} && event=${row%:*} state=${row#*:} ;;
        esac
    done
    harness=$(raw harness message) host=${json##*\"host\": \"}
    host=${host%%\"*}
    [ "$harness" != null ] || harness='""'
    export HARNESS_NOTIFY_EVENT="$event" HARNESS_NOTIFY_STATE="$state" HARNESS_NOTIFY_HOST="$host"
    export HARNESS_NOTIFY_HARNESS="$(text harness message)" HARNESS_NOTIFY_MESSAGE="$(text message reason)"
    run "$(
        printf '{"version": 1, "event": "%s", "harness": %s, "host": "%s", ' "$event" "$harness" "$host"
        printf '"state": "%s", "message": %s, "cause": %s, ' "$state" "$(raw message reason)" "$(raw reason next)"
        printf '"hint": "harnessgen doctor", "time": %s}' "$(raw time priority)"
    )"
}

# With no buttons. A shell cannot speak HTTPS, so this needs any Python, and waits for ours if there is none.
phone() {
    # One line, as systemd indents each of ours.
    post='import json, sys, urllib.request as http; phone = json.load(open(sys.argv[1]))'
    post=$post'; text = json.load(sys.stdin)["message"].encode(errors="replace")[:3800].decode(errors="ignore")'
    post=$post'; call = http.Request(phone["server"] + "/" + phone["topic"], text.encode(), {"Priority": "4"})'
    post=$post'; "token" in phone and call.add_unredirected_header("Authorization", "Bearer " + phone["token"])'
    printf %s "$json" | timeout --signal=KILL 15 python3 -I -c "$post; http.urlopen(call)" "$PHONE" >/dev/null 2>&1
}

# Oldest first.
waiting() {
    for file in "$SPOOL"/*.json "$SPARE"/*.json; do
        file=${file##*/}
        [ "$file" = '*.json' ] || printf '%s\n' "${file%.json}"
    done | LC_ALL=C sort
}

is_done() {
    [ -e "$SPOOL/$id.$1" ] || [ -e "$SPARE/$id.$1" ] || case $1 in
    desktop) false ;;
    phone) [ ! -f "$PHONE" ] ;;
    *) [ ! -f "$HOOKS/$1" ] ;;
    esac
}

# It stops at the first failure, to keep the order.
send_all() {
    for id in $ids; do
        for file in "$SPOOL/$id.json" "$SPARE/$id.json"; do
            [ -f "$file" ] && ! is_done "$channel" && json=$(cat "$file") || continue
            "$channel" || return
            touch "${file%.json}.$channel" 2>/dev/null || { mkdir -p "$SPARE" && touch "$SPARE/$id.$channel"; }
        done
    done
}

umask 077
ids=$(waiting)
for channel in desktop notify_command notify phone; do
    send_all &
done
wait
for id in $ids; do
    if is_done desktop && is_done notify_command && is_done notify && is_done phone; then
        rm -f "$SPOOL/$id.json" "$SPARE/$id.json" 2>/dev/null && rm -f "$SPOOL/$id".* "$SPARE/$id".*
    else
        failed=yes
    fi
done
# Whoever started it starts it again in a few seconds, but not while it is up.
[ -z "$failed" ] || sleep "$RETRY_AFTER"
