# The command: a file for each subcommand.
uses = [parts['fence'], parts['history'], parts['setup']]
sources = files(
  'check.c',
  'draining.c',
  'explain.c',
  'fence.c',
  'health.c',
  'inquiry.c',
  'main.c',
  'options.c',
  'output.c',
  'policy.c',
  'progress.c',
  'prove.c',
  'report.c',
  'setup.c',
  'snapshot.c',
  'stranded.c',
  'trials.c',
  'verdict.c',
  'who.c',
)
