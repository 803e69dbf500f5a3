/* A port's QoS settings, for people. */
#pragma once

#include <stdio.h>

#include "qos/qos.h"

/* Indented, to stand under a heading that names the port. */
void rs_print_qos(FILE *out, const struct rs_qos *qos);
