/* The control protocol's fixed numbers. docs/protocol.md describes its messages. */
#pragma once

#include "base/clock.h"

#define RS_DEFAULT_PORT "18525"

/* Ends of different versions refuse each other. Raise it when either must act on a new key. */
enum { RS_PROTOCOL_VERSION = 2 };
enum { RS_MAX_MESSAGE_BYTES = 1 << 20, RS_MAX_HANDSHAKE_BYTES = 1 << 14 };

/* Only the server knows whether it will use a GPU. After this message the client waits longer. */
#define RS_STARTING_GPU "starting-gpu"

#define RS_HEARTBEAT_NS (250 * RS_MS)
/* Long enough for TCP to get past a full queue and a few losses; short enough to tell the user. */
#define RS_SERVER_SILENCE_NS (4 * RS_SECOND)
/* A server loses nothing by waiting, and a client may only have been suspended. */
#define RS_CLIENT_SILENCE_NS (60 * RS_SECOND)
/* Before its setup a client has nothing to lose, and must not hold a slot for long. */
#define RS_CLIENT_IDLE_NS (15 * RS_SECOND)
/* For the hello and the token together, however the bytes are spread. */
#define RS_HANDSHAKE_NS (10 * RS_SECOND)
/* A command that connects again may be quicker than the end of its last session. */
#define RS_HANDOVER_NS (2 * RS_SECOND)
