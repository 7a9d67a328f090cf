# JSON Schema for the custom resource. Defaults are filled in before templates see it.
type: object
required: [spec]
properties:
  spec:
    type: object
    additionalProperties: false
    properties:
      version: {type: string}
      driverName: {type: string, default: my-driver.storage.example.com}
      logLevel: {type: integer, minimum: 0, maximum: 10, default: 2}
      nodeSelector:
        type: object
        additionalProperties: {type: string}
        default: {}
