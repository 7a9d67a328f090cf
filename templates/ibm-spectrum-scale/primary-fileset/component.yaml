# Before 3.0.0 the driver keeps links to its volumes in one fileset, which IBM's operator creates at the first install.
title: the primary fileset
templates: [job.yaml.j2]
