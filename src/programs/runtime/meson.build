# gpufence-runtime, which the engine runs as root in place of runc.
uses = [parts['docker/runtime']]
sources = files('main.c')
