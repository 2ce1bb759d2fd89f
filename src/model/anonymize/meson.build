# Takes a site's names out of a snapshot.
sources += files(
  'anonymize-config.c',
  'anonymize.c',
  'pseudonyms.c',
)
