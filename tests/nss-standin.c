/* A stand-in for a directory's NSS module, such as SSSD's. It knows one user: carol, 54321. */
#include <nss.h>
#include <pwd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,misc-unused-parameters)
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define CAROL 54321

enum nss_status _nss_standin_getpwuid_r(uid_t uid, struct passwd *user, char *buffer, size_t size,
                                        int *error)
{
    static char name[] = "carol", empty[] = "";
    if (uid != CAROL)
        return NSS_STATUS_NOTFOUND;
    *user = (struct passwd){name, empty, CAROL, CAROL, empty, empty, empty};
    return NSS_STATUS_SUCCESS;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,misc-unused-parameters)
