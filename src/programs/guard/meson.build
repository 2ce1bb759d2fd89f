# The Docker guard's start. It forks the processes of docker/proxy and docker/root.
uses = [parts['docker']]
sources = files('main.c')
