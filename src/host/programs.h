/* gpufence's helper programs. */
#pragma once

/* Installed under any prefix, or beside this program in a build folder. NULL if it is not there. */
char *gf_program_find(const char *name);
/* The same for one of the plugins. */
char *gf_program_find_plugin(const char *name);

/*
 * A GSpawnChildSetupFunc for a program that outlives a hook. Slurm kills the process group of a
 * prolog or an epilog, and a hook's priority is not to be handed on.
 */
void gf_program_detach(void *unused);
