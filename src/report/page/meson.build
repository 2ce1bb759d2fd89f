# Writes the HTML page.
sources += files(
  'page-chart.c',
  'page-findings.c',
  'page-gpu-hours.c',
  'page-map.c',
  'page-style.c',
  'page.c',
)
