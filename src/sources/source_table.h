/* The list of counter sources. */
#ifndef RS_SOURCES_SOURCE_TABLE_H
#define RS_SOURCES_SOURCE_TABLE_H

#include "sources/source.h"

/* Each row has a source, its fallback method if it has one, and NULL. */
extern const struct rs_source_ops *const rs_sources[][3];
extern const size_t rs_source_count;

#endif
