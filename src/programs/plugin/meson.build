# What both plugins need to run a program from inside one of Slurm's daemons.
uses = [parts['abi'], dl]
sources = files('spawn.c')
