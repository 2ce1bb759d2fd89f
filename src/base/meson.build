# Text, numbers, paths, time, JSON, records and errors. No I/O.
uses = [glib, jansson]
sources = files(
  'base.c',
  'json.c',
  'moment.c',
  'numbers.c',
  'order.c',
  'packed.c',
  'path.c',
  'record.c',
  'text.c',
)
