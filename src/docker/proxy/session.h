/* One client's connection to the guard, in a process with no privileges. */
#pragma once

/* Takes the client's socket, and answers until it closes. */
void gf_session_serve(int client, int broker);
