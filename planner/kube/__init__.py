"""The Kubernetes vocabulary that every layer shares: identities, pods, scope, hooks, order and quantities. Pure."""
