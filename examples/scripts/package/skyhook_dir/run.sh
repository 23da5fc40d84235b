#!/bin/sh
# Runs the script that the package's configMap has under the key $1, if there is one.
set -eu

script="$SKYHOOK_DIR/configmaps/$1"
if [ -f "$script" ]; then
  exec bash "$script"
fi
echo "The configMap has no $1, so there is nothing to do."
