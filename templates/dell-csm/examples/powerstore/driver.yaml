# PowerStore, with resiliency and the authorization sidecar.
apiVersion: storage.dell.com/v1
kind: ContainerStorageModule
metadata:
  name: powerstore
  namespace: powerstore
spec:
  version: v1.17.1  # The CSM release, which has PowerStore v2.17.0.
  driver:
    csiDriverType: powerstore
    replicas: 2
  modules:
    - name: resiliency
      enabled: true
    - name: authorization
      enabled: true
      components:
        - name: karavi-authorization-proxy
          envs:
            - {name: PROXY_HOST, value: authorization.example.com}
            - {name: SKIP_CERTIFICATE_VALIDATION, value: "true"}
