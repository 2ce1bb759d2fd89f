# Plays past jobs back. No I/O.
uses = [parts['policy']]
sources = files(
  'gpu-hours.c',
  'replay-held.c',
  'replay-nodes.c',
  'replay-partitions.c',
  'replay-queue.c',
  'replay-sharing.c',
  'replay-tally.c',
  'replay-use.c',
  'replay.c',
)
