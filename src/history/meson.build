# Plays past jobs back. No I/O.
uses = [parts['policy']]
sources = files(
  'replay-held.c',
  'replay-nodes.c',
  'replay-queue.c',
  'replay-tally.c',
  'replay.c',
)
