/* With -Db_pch=true these are compiled once. */
#include <glib.h>
#include <jansson.h>
