"""A release in the forms that Argo CD, Flux and kustomize take."""
