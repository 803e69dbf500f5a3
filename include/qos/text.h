/* A port's QoS settings, for people. */
#ifndef RS_QOS_TEXT_H
#define RS_QOS_TEXT_H

#include <stdio.h>

#include "qos/qos.h"

/* Indented, to stand under a heading that names the port. */
void rs_print_qos(FILE *out, const struct rs_qos *qos);

#endif
