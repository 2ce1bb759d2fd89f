# What the SPANK plugin runs, as root, when a job or a step starts or ends.
uses = [parts['fence'], parts['policy']]
sources = files(
  'allocation.c',
  'answer.c',
  'booking.c',
  'cost.c',
  'hook.c',
  'node-work.c',
  'whole-gpus.c',
)
