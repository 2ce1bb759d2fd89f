# The Docker guard's start, and its listener, which gives up root.
uses = [parts['docker/builder'], parts['docker/proxy'], parts['docker/root']]
sources = files('listener.c', 'main.c')
