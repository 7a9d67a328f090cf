# Also needs cert-manager and the CRDs of Velero and application mobility: in the cluster, or given with -f.
apiVersion: storage.dell.com/v1
kind: ContainerStorageModule
metadata:
  name: application-mobility
  namespace: mobility
spec:
  modules:
    - name: application-mobility
      enabled: true
      configVersion: v1.0.3
      components:
        - name: application-mobility-controller-manager
          enabled: true
          image: dellemc/csm-application-mobility-controller:v1.0.3
        - name: velero
          enabled: true
          image: velero/velero:v1.10.0
          deployNodeAgent: true
          envs:
            - {name: BACKUPSTORAGELOCATION_NAME, value: default}
            - {name: CONFIGURATION_PROVIDER, value: aws}
            - {name: BUCKET_NAME, value: backups}
            - {name: BACKUP_STORAGE_URL, value: "https://s3.example.com"}
            - {name: APPLICATION_MOBILITY_OBJECT_STORE_SECRET_NAME, value: object-store}
      initContainer:
        - {name: velero-plugin-for-aws, image: "velero/velero-plugin-for-aws:v1.5.0"}
        - {name: dell-custom-velero-plugin, image: "dellemc/csm-application-mobility-velero-plugin:v1.0.3"}
