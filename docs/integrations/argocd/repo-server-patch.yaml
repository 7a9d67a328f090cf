# Adds the plugin to argocd-repo-server as a sidecar. Set `image` to where you pushed it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      containers:
      - name: planner
        image: registry.example.com/planner-argocd:1
        command: [/var/run/argocd/argocd-cmp-server]
        securityContext:
          runAsNonRoot: true
          runAsUser: 999
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - name: var-files
          mountPath: /var/run/argocd
        - name: plugins
          mountPath: /home/argocd/cmp-server/plugins
        # Not the repo server's own /tmp, which holds every other repository.
        - name: planner-tmp
          mountPath: /tmp
      volumes:
      - name: planner-tmp
        emptyDir: {}
