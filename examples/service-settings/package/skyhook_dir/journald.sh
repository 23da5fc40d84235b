#!/bin/sh
# Keeps a drop-in file for systemd-journald. Restarting the service is the job of the package's interrupt.
set -eu

unit=systemd-journald.service
folder=/etc/systemd/journald.conf.d
target="$folder/50-refit-example.conf"
settings="$SKYHOOK_DIR/configmaps/journald.conf"
[ -f "$settings" ] || settings="$STEP_ROOT/journald.conf"

fail() {
  echo "$1" >&2
  exit 1
}

case "$1" in
  prepare) mkdir -p "$folder" ;;
  is-prepared) [ -d "$folder" ] || fail "$folder is missing" ;;
  write)
    grep -q '^\[Journal\]' "$settings" || fail "journald.conf needs a [Journal] section"
    # An equal file is left alone, so its time says when the settings last changed.
    cmp -s "$settings" "$target" || install -v -m 644 "$settings" "$target"
    ;;
  is-written) cmp "$settings" "$target" ;;
  is-in-effect)
    systemctl is-active --quiet "$unit" || fail "$unit is not running"
    started=$(TZ=UTC systemctl show --value --property=ActiveEnterTimestamp "$unit")
    [ "$(date --date="$started" +%s)" -ge "$(date --reference="$target" +%s)" ] ||
      fail "$unit has been running since $started, before $target was written"
    ;;
  remove) rm -f "$target" ;;
  is-removed) [ ! -e "$target" ] || fail "$target is still there" ;;
  *) fail "unknown action $1" ;;
esac
