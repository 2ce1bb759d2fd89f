# gpufence-relay, which carries a container's traffic as its user.
uses = [parts['docker'], slirp]
sources = files('frames.c', 'main.c')
