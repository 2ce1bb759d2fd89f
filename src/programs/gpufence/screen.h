/* A text that fills the terminal, and that the user can scroll. One at a time. */
#pragma once

#include "base/base.h"

typedef enum {
    GF_SCREEN_TIMEOUT,
    GF_SCREEN_WOKEN,
    GF_SCREEN_KEY,
    GF_SCREEN_RESIZED,
    GF_SCREEN_QUIT,
} GfScreenEvent;

/* Whether this process is in the foreground of a terminal that can do it. */
gboolean gf_screen_is_possible(void);
/* Of the terminal on standard output; 0 if that is none. */
guint gf_screen_width(void);

gboolean gf_screen_open(GError **error);
/* Gives the terminal back as it was. If a signal asked us to quit, it now takes its course. */
void gf_screen_close(void);

/* Replaces the text. Its line number `heading` stays in view once it has been scrolled past. */
void gf_screen_set_text(const char *text, guint heading);
/* Draws the text below `status`, which is printable and stands out if it is `alarming`. */
void gf_screen_draw(const char *status, gboolean alarming);

/* Waits for the next event, and scrolls if that is a key for it. -1 is no timeout. */
GfScreenEvent gf_screen_wait(int milliseconds);
/* Ends that wait, from any thread. */
void gf_screen_wake(void);
