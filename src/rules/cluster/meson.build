# Rules on the controller's records, and on many nodes together.
sources += files(
  'double-booking.c',
  'fault-advice.c',
  'out-of-service.c',
  'peers.c',
  'stranded.c',
  'unregistered.c',
)
