#include "cli/cli.h"

int gf_command_report(char **arguments, GError **error)
{
    gf_fail(error, "%s is not built", arguments[0]);
    return GF_EXIT_TROUBLE;
}
