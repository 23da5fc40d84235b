# For k9s: merge this into ~/.config/k9s/plugins.yaml. kubectl refit must be installed.
plugins:
  refit-why:
    shortCut: Shift-W
    description: Refit why
    scopes: [nodes]
    command: sh
    args: [-c, 'kubectl refit why "$NAME" --context "$CONTEXT" 2>&1 | less']
  refit-history:
    shortCut: Shift-H
    description: Refit history
    scopes: [nodes]
    command: sh
    args: [-c, 'kubectl refit history "$NAME" --context "$CONTEXT" 2>&1 | less +G']
  refit-hold:
    shortCut: Shift-O
    description: Refit hold
    scopes: [nodes]
    confirm: true
    dangerous: true
    command: kubectl
    args: [refit, node, hold, $NAME, --reason, held from k9s, --context, $CONTEXT]
  refit-release:
    shortCut: Shift-E
    description: Refit release
    scopes: [nodes]
    confirm: true
    dangerous: true
    command: kubectl
    args: [refit, node, release, $NAME, --context, $CONTEXT]
  refit-status:
    shortCut: Shift-G
    description: Refit status
    scopes: [nodes, skyhooks, nodewrights, operations, daemonsetrollouts, triggers, nodeholds, maintenancepolicies]
    command: kubectl
    args: [refit, status, --watch, --context, $CONTEXT]
