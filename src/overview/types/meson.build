# What top and why show, for the reports.
uses = [parts['model']]
sources = files('explanation.c', 'overview.c')
