/* What gpufence-runtime and gpufence-enter agree on. The paths are in the container. */
#pragma once

#define GF_ENTER "/dev/gpufence-enter"
/* The container's user namespace. */
#define GF_ENTER_USERS "/dev/gpufence-users"
/* If this file is there, the container's first process must stay outside that namespace. */
#define GF_ENTER_OUTSIDE "/dev/gpufence-outside"
/* The caller's HOME, in a container whose users could not be mapped. */
#define GF_ENTER_HOME "/gpufence-home"
/* A HOME that asks for the image's. Without one, the runtime would look up the wrong user's. */
#define GF_ENTER_NO_HOME "/dev/null/home"
