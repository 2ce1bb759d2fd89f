# The records in a node's ledger. No I/O.
uses = [parts['model']]
sources = files(
  'entry.c',
  'event.c',
  'gpu-list.c',
  'lease.c',
  'step.c',
  'user-map.c',
)
