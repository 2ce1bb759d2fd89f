# gpufence-enter, the first program in a container. It links the C library alone.
uses = [parts['abi']]
sources = files('main.c')
