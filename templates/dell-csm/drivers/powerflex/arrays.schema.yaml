# The key `config` of PowerFlex's Secret. Messages show only a remedy and its place, since all of it is secret.
type: array
minItems: 1
x-remedy: write a YAML or JSON list with one entry for each array
items:
  type: object
  required: [systemID, username, password, endpoint]
  x-remedy: give each entry systemID, username, password and endpoint
  properties:
    mdm:
      pattern: '^( *((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](?=[0-9])|\b)){4} *(,(?=.)|$))+$'
      type: string
      x-remedy: write IPv4 addresses with commas between them
    zone:
      type: object
      dependentRequired: {name: [labelKey], labelKey: [name]}
      x-remedy: give the zone a name and a labelKey
