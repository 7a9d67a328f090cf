# A cluster needs exactly one, whatever drivers it has.
title: the snapshot controller
templates: [objects.yaml.j2]
