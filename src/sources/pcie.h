/* The PCIe links between a NIC and the host's memory. */
#ifndef RS_SOURCES_PCIE_H
#define RS_SOURCES_PCIE_H

#include <jansson.h>

#include "sources/source.h"

/* Adds the facts that begin with "pcie_". */
void rs_add_pcie_facts(json_t *facts, const struct rs_source_port *port);

#endif
