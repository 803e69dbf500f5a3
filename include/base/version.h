/* The version of this release. */
#ifndef RS_BASE_VERSION_H
#define RS_BASE_VERSION_H

#define RS_VERSION "0.1.0"

#endif
