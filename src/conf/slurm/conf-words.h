/* The keys whose values are words from a fixed list, and which releases know each word. */
#pragma once

#include "model/source.h"

typedef struct {
    const char *names;    /* a comma list */
    guint16 since, until; /* as a GfKey's */
} GfWords;

typedef enum {
    GF_WORDS_LIST = 1 << 0,    /* the value is a comma list */
    GF_WORDS_PREFIX = 1 << 1,  /* an item may go on after the word */
    GF_WORDS_WITHIN = 1 << 2,  /* an item may have the word anywhere in it */
    GF_WORDS_LENIENT = 1 << 3, /* Slurm passes over another word, and starts */
} GfWordsTrait;

typedef struct {
    const char *record; /* the key that starts the line; NULL if this one stands alone */
    const char *key;
    const char *plugin_type; /* "select/", if the words name plugins; letter case then counts */
    const GfWords *words;    /* ends with NULL names */
    GfRole role;
    guint traits;
} GfVocabulary;

/* Ends with a NULL key. */
extern const GfVocabulary gf_vocabularies[];
