/* What a support ticket needs to know about a host and its port. */
#ifndef RS_SOURCES_FACTS_H
#define RS_SOURCES_FACTS_H

#include <jansson.h>

#include "sources/source.h"

/* A new object: hostname, kernel, driver, firmware, pci_address and link_gbps, those known. */
json_t *rs_host_facts(const struct rs_source_port *port);

#endif
