# The backstop: for as long as the controller is unwell, stop what is past its deadline or under the brake.
# It is copied into a unit, less these comments, and may use only sh, coreutils and systemd's tools.
# The unit sets the variables in capitals.

last_tick() {
    systemctl --user show --property=ActiveEnterTimestampMonotonic --value "$CONTROLLER"
}

# Whether the controller has ticked, and systemd could start it again.
# With resident = false on a busy machine it is nearly always starting, which will do if a tick has ended meanwhile.
is_well() {
    shown=$(systemctl --user show --property=Id,LoadState,ActiveState,Result,FragmentPath "$TIMER" "$CONTROLLER") ||
        return 1
    printf '%s\n\n' "$shown" | {
        good=0
        while IFS= read -r line; do
            case $line in
            Id=*) id=${line#*=} ;;
            LoadState=*) load=${line#*=} ;;
            ActiveState=*) state=${line#*=} ;;
            Result=*) result=${line#*=} ;;
            FragmentPath=*) [ -e "${line#*=}" ] || exit 1 ;;
            '')
                case "$id $load $state $result" in
                *" loaded active "* | "$CONTROLLER loaded inactive success") good=$((good + 1)) ;;
                "$CONTROLLER loaded activating success") [ "$(last_tick)" = "$first_tick" ] || good=$((good + 1)) ;;
                esac
                ;;
            esac
        done
        [ "$good" = 2 ]
    }
}

units_up() {
    systemctl --user list-units --plain --full --no-legend --state=active,activating 'harness@*.service' |
        cut -d ' ' -f 1
}

# Whether $unit may not be up at $now. If so, name, hold, ending and reason say why.
is_due() {
    name=${unit#harness@}
    name=${name%.service}
    file=$DEADLINES/$unit
    [ -f "$file" ] && [ -r "$file" ] || file=/dev/null
    {
        IFS= read -r line && name=$line
        if [ -e "$BRAKE" ] || [ -L "$BRAKE" ]; then
            hold=brake ending=brake reason='under the brake'
            return 0
        fi
        while read -r at until hold ending reason; do
            [ "$at" -le "$now" ] && [ "$now" -lt "$until" ] && return 0
        done 2>/dev/null
    } <"$file"
    return 1
}

# Without this note, a stop hook that still works would take the stop for the operator's.
note_cut() {
    mkdir -p "$CUTS"
    rm -rf "${CUTS:?}/$unit"
    echo "$(systemctl --user show --property=InvocationID --value "$unit") $ending" >"$CUTS/$unit"
}

# journald takes the same datagrams as a service manager, and no other tool of systemd's can send it fields.
# It drops a last field that has no newline.
log() {
    NOTIFY_SOCKET=$JOURNAL systemd-notify --no-block "MESSAGE=$message" "MESSAGE_ID=$HOLD_ID" PRIORITY=4 \
        SYSLOG_IDENTIFIER=harnessgen "USER_UNIT=$unit" "HARNESS=$name" HARNESS_EVENT=hold "HARNESS_REASON=$reason" \
        "HARNESS_TIME=$time" "HARNESS_HOLD=$hold" "HARNESS_CLOSE=$close" HARNESS_ACTOR=backstop END= ||
        printf '%s: %s\n' "$unit" "$message"
}

json() {
    rest=$1
    printf '"'
    while plain=${rest%%[\"\\]*} && [ "$plain" != "$rest" ]; do
        rest=${rest#"$plain"}
        printf '%s\\%.1s' "$plain" "$rest"
        rest=${rest#?}
    done
    printf '%s"' "$rest"
}

spool() {
    host=$(uname -n)
    mkdir -p "$SPOOL"
    {
        printf '{"event": "forced-stop", "harness": %s, ' "$(json "$name")"
        printf '"message": %s, "reason": %s, ' "$(json "$name on $host: $message")" "$(json "$reason")"
        printf '"next": null, "time": "%s", "priority": "warning", ' "$time"
        printf '"harnesses": [%s], "host": %s}\n' "$(json "$name")" "$(json "$host")"
    } >"$SPOOL/.backstop" && mv "$SPOOL/.backstop" "$SPOOL/backstop-$(date +%s%N).json"
}

stop_unit() {
    note_cut
    systemctl --user stop --no-block "$unit" || return
    stopped="$stopped $unit"
    time=$(date -u +%Y-%m-%dT%H:%M:%SZ)
    close=immediate
    [ "$ending" != cap ] || close=cap
    message="Stopped: $reason (by the backstop, as the controller is not running)."
    message="$message Nothing starts it again until harnessgen works; see \`journalctl --user -u $CONTROLLER\`."
    log
    spool
}

# A stop is no failure, even if it took SIGKILL. The stop hook would see to that, if it could run.
tidy_up() {
    left=
    for unit in $stopped; do
        case $(systemctl --user is-active "$unit") in
        failed) systemctl --user reset-failed "$unit" ;;
        deactivating) left="$left $unit" ;;
        esac
    done
    stopped=$left
}

set -f
umask 077
overdue=0 stopped= first_tick=$(last_tick)
until is_well; do
    tidy_up
    now=$(date +%s)
    any=
    for unit in $(units_up); do
        is_due || continue
        any=yes
        [ "$overdue" -lt "$GRACE" ] || stop_unit
    done
    if [ -z "$any" ]; then
        overdue=0
    elif [ "$overdue" -lt "$GRACE" ]; then
        overdue=$((overdue + LOOK_EVERY))
    else
        systemctl --user start --no-block "$NOTIFIER"
    fi
    sleep "$LOOK_EVERY"
done
tidy_up
