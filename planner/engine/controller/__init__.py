"""The controller of NodeRollouts, which gates a DaemonSet that Argo CD or Flux writes."""
