# Drafts and writes the changes to other programs' files.
uses = [parts['audit'], parts['collect'], parts['report']]
sources = files(
  'cores-costs.c',
  'cores-mark.c',
  'cores.c',
  'devices.c',
  'docker.c',
  'draft.c',
  'fence.c',
  'lists.c',
  'obstacles.c',
  'plan.c',
  'print.c',
  'record.c',
  'reserve.c',
  'settings.c',
  'submit.c',
  'write.c',
)
