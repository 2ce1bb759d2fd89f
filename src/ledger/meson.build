# Stores which job has which GPUs on a node.
uses = [parts['host'], parts['ledger/types']]
sources = files(
  'cost-report.c',
  'entries.c',
  'job-mapping.c',
  'leases.c',
  'ledger.c',
  'lock.c',
  'seen-trespassers.c',
  'spool.c',
  'store.c',
  'use-report.c',
  'user-maps.c',
)
