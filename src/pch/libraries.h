/* With -Db_pch=true these are compiled once. clang-tidy cannot read what gcc makes of them. */
#include <glib.h>
#include <jansson.h>
