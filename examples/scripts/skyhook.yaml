# Runs the scripts below, with bash, on every node. A stage's script does the work and its _check script
# judges it. The other keys are upgrade.sh and post_interrupt.sh, with their checks. All are optional.
apiVersion: skyhook.nvidia.com/v1alpha1
kind: Skyhook
metadata:
  name: scripts
spec:
  # Before the two examples that drain, so that one hands each node to the other.
  priority: 100
  packages:
    scripts:
      image: refit.local/examples/scripts
      version: 1.0.0
      uninstall: {enabled: true, apply: false}
      configMap:
        apply.sh: |
          mkdir -p /etc/refit-example
        apply_check.sh: |
          test -d /etc/refit-example
        # The config stage runs after an install or an upgrade, and again whenever this map changes.
        greeting: |
          Hello from Refit.
        config.sh: |
          cp "$SKYHOOK_DIR/configmaps/greeting" /etc/refit-example/greeting
        config_check.sh: |
          cmp "$SKYHOOK_DIR/configmaps/greeting" /etc/refit-example/greeting
        uninstall.sh: |
          rm -rf /etc/refit-example
        uninstall_check.sh: |
          test ! -e /etc/refit-example
