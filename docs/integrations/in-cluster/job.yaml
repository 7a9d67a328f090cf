apiVersion: batch/v1
kind: Job
metadata: {name: planner-apply, namespace: ibm-spectrum-scale-csi-driver}
spec:
  backoffLimit: 2
  # A pod that is evicted, deleted or killed is started again, and resumes. A refusal or a real failure is final.
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
      - {action: Ignore, onExitCodes: {operator: In, values: [143]}}
      - {action: FailJob, onExitCodes: {operator: In, values: [2, 3]}}
  template:
    spec:
      serviceAccountName: planner
      restartPolicy: Never
      containers:
        - name: planner
          image: registry.example/planner:0.2.0
          args: [apply, -f, /input, --accept, primary-fileset, --yes]
          volumeMounts: [{name: input, mountPath: /input, readOnly: true}]
      volumes: [{name: input, configMap: {name: planner-input}}]
