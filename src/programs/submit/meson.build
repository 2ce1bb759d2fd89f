# The submit plugin, inside slurmctld.
uses = [parts['conf'], parts['policy'], programs['plugin']]
sources = files(
  'dynamic-nodes.c',
  'exempt-users.c',
  'job-description.c',
  'slurmctld.c',
  'submit-site.c',
  'submit.c',
)
