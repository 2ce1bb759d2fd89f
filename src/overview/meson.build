# Works out who has each GPU of a cluster, and why a job waits. No I/O.
uses = [parts['policy'], parts['overview/types']]
sources = files(
  'overview-holders.c',
  'overview-node.c',
  'overview.c',
  'vacancy.c',
  'why-alternatives.c',
  'why-reasons.c',
  'why-shortages.c',
  'why.c',
)
