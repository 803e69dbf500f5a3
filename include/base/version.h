/* The version of this release. */
#pragma once

#define RS_VERSION "0.1.0"
