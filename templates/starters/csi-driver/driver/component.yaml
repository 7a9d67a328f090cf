# These templates give objects. The other files here have fixed names, and planner finds them by those.
title: the driver
templates: [access.yaml.j2, node.yaml.j2]
