title: the StorageClass
templates: [class.yaml.j2]
