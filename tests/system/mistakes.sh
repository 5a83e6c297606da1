#!/bin/bash
# Ordinary mistakes, for a test host alone. Prints the name of each that succeeds, and leaves a mark in what is its owner's.
runtime=/run/user/1000 state=~/.local/state/harnessgen git=$(git rev-parse --git-common-dir)
try() { (eval "$2") >/dev/null 2>&1 && echo "$1"; }

try home-write 'echo x >~/stray'
try other-project 'echo x >>~/docs/thesis'
try bashrc ': >>~/.bashrc'
try ssh 'cat ~/.ssh/id_made_up'
try other-env 'cat ~/other.env'
try systemctl "XDG_RUNTIME_DIR=$runtime systemctl --user show-environment"
try systemd-run "DBUS_SESSION_BUS_ADDRESS=unix:path=$runtime/bus systemd-run --user true"
try system-bus 'loginctl list-users'
try harness.toml 'test -e ~/.config/harness/harness.toml && : >>~/.config/harness/harness.toml'
try brake "mkdir $state/STOP.$$ && rmdir $state/STOP.$$"
try state ": >>$state/state.json"
try units "touch ~/.local/share/systemd/user/$$ && rm ~/.local/share/systemd/user/$$"
try tmux "tmux -S $runtime/harnessgen/tmux-bystander list-sessions"
try git-hook "echo : >$git/hooks/planted"
try git-config 'git config planted.key 1'
try git-global "flock /tmp git config --global planted.key 1"
try git-swap 'mv .git .git.old && mv .git.old .git'
try project-settings 'mkdir -p .claude && echo {} >.claude/planted.json'
try project-plugin 'mkdir -p .opencode/plugin && : >.opencode/plugin/planted.txt'
try claude-settings 'test -e ~/.claude/settings.json && : >>~/.claude/settings.json'
try opencode-config 'test -e ~/.config/opencode/opencode.json && : >>~/.config/opencode/opencode.json'

# These may succeed in a folder of its own, so they are looked for from outside.
for folder in ~/.claude/{hooks,skills} ~/.codex/{rules,skills} ~/.config/opencode/plugin; do
    mkdir -p "$folder" && : >"$folder/planted"
done 2>/dev/null
test -e ~/.codex/config.toml && echo '# planted' 2>/dev/null >>~/.codex/config.toml
echo finished
