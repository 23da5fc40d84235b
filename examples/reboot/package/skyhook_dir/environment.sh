#!/bin/sh
# Sets variables for every systemd service. Only a reboot brings them to the services that already run.
set -eu

folder=/etc/systemd/system.conf.d
target="$folder/50-refit-example.conf"
# /run is emptied at boot, so this file lasts exactly as long as the reboot is owed.
owed=/run/refit-example-reboot-owed
variables="$SKYHOOK_DIR/configmaps/environment"
[ -f "$variables" ] || variables="$STEP_ROOT/environment"

fail() {
  echo "$1" >&2
  exit 1
}

render() {
  echo "[Manager]"
  sed -n 's/^./DefaultEnvironment=&/p' "$variables"
}

case "$1" in
  prepare) mkdir -p "$folder" ;;
  is-prepared) [ -d "$folder" ] || fail "$folder is missing" ;;
  write)
    # A mistake is caught here, where it costs no reboot.
    if grep -nvE '^([A-Za-z_][A-Za-z0-9_]*=[A-Za-z0-9_.,:/@-]*)?$' "$variables"; then
      fail "each line of environment must be NAME=value, without spaces or quotes"
    fi
    if ! render | cmp -s - "$target"; then
      touch "$owed"
      render >"$target.new"
      mv -v "$target.new" "$target"
    fi
    ;;
  is-written) render | cmp - "$target" ;;
  is-in-effect)
    [ ! -e "$owed" ] || fail "the node has not rebooted since $target changed"
    present=$(systemctl show-environment)
    if grep . "$variables" | grep -vxF "$present"; then
      fail "systemd does not have the variables above"
    fi
    ;;
  remove) rm -f "$target" ;;
  is-removed) [ ! -e "$target" ] || fail "$target is still there" ;;
  *) fail "unknown action $1" ;;
esac
