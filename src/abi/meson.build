# Layouts and paths that the kernel's programs, the plugins and the rest share. Headers only.
uses = []
sources = []
