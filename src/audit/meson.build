# Parses snapshots and runs the rules over them, for `check` and for `health`.
uses = [parts['conf'], parts['rules']]
sources = files('audit.c', 'health.c')
