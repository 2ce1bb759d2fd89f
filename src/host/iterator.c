#include "host/iterator.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

GByteArray *gf_iterator_run(int link)
{
    int iterator = bpf_iter_create(link);
    if (iterator < 0)
        return NULL;
    g_autoptr(GByteArray) output = g_byte_array_new();
    guint8 buffer[BUFSIZ];
    ssize_t count;
    /* EAGAIN: the kernel has passed a million files with nothing to report, and has more. */
    while ((count = read(iterator, buffer, sizeof buffer)) > 0 ||
           (count < 0 && (errno == EAGAIN || errno == EINTR)))
        g_byte_array_append(output, buffer, (guint)MAX(count, 0));
    close(iterator);
    return count == 0 ? g_steal_pointer(&output) : NULL;
}
