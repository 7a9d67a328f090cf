apiVersion: v1
kind: ConfigMap
metadata:
  name: ibm-spectrum-scale-csi-config
  namespace: ibm-spectrum-scale-csi-driver
data:
  VAR_DRIVER_LOGLEVEL: TRACE
  DRIVER_UPGRADE_MAXUNAVAILABLE: 90%
