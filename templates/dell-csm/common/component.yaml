# What every driver has. It builds the objects from two files in the driver's own folder:
#   pods.yaml.j2    sets controller, node, their envs, and the other names that objects.yaml.j2 reads from it
#   access.yaml.j2  sets the rules controller, controller_in_namespace and node
title: the driver
templates: [objects.yaml.j2]
