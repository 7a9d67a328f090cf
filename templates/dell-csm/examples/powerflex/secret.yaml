apiVersion: v1
kind: Secret
metadata:
  name: vxflexos-config
  namespace: vxflexos
stringData:
  config: |
    - systemID: 0123456789abcdef
      endpoint: https://192.0.2.20
      username: csi
      password: dummy-password
      skipCertificateValidation: true
      isDefault: true
      mdm: 192.0.2.21,192.0.2.22
