# JSON Schema for the custom resource. Defaults are filled in before templates see it.
type: object
required: [spec]
properties:
  spec:
    type: object
    additionalProperties: false
    required: [credentials]
    properties:
      version: {type: string}
      driverName: {type: string, default: my-driver.storage.example.com}
      credentials:
        description: The Secret whose key token lets the driver into the storage.
        type: string
        minLength: 1
      nodeSelector:
        type: object
        additionalProperties: {type: string}
        default: {}
      storageClass:
        type: object
        additionalProperties: false
        default: {}
        properties:
          enabled: {type: boolean, default: true}
          reclaimPolicy: {enum: [Delete, Retain], default: Delete}
