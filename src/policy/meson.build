# Counts stranded GPUs, and judges a job's request. No I/O.
uses = [parts['model']]
sources = files(
  'advice-choice.c',
  'advice-options.c',
  'advice.c',
  'amend.c',
  'candidates.c',
  'census-node.c',
  'census-queue.c',
  'census.c',
  'demand.c',
  'eviction.c',
  'footprint.c',
  'harm.c',
  'ruling.c',
  'share.c',
  'sharing.c',
  'site.c',
  'spread.c',
  'stranding.c',
  'terms.c',
  'update.c',
)
