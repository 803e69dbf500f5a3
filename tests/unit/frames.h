/* Forged frames, built from the inside out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FRAME_PAYLOAD_BYTE = 0xee };
enum { SEND_ONLY = 0x04, WRITE_FIRST = 0x06, WRITE_MIDDLE = 0x07, ACK = 0x11, CNP = 0x81 };

struct frame {
	size_t size;
	uint8_t bytes[4608];
};

struct roce {
	uint8_t from, to; /* The last byte of each address: 192.0.2.N or 2001:db8::N. */
	uint8_t tos, opcode;
	uint32_t qp, psn;
	uint8_t syndrome;      /* The first byte of the headers after the BTH. */
	size_t extended_bytes; /* Their length. */
	size_t payload_bytes;
};

/* Puts the bytes that @format spells in hexadecimal before @frame's. Blanks are ignored. */
void prepend(struct frame *frame, const char *format, ...) __attribute__((format(printf, 2, 3)));

struct frame transport(struct roce roce);
void in_udp(struct frame *frame);
void in_ipv4(struct frame *frame, struct roce roce, uint8_t protocol);
void in_ipv6(struct frame *frame, struct roce roce, uint8_t protocol);
void in_ethernet(struct frame *frame, uint16_t type);

/* RoCE v2 over IPv4 and Ethernet. */
struct frame roce_frame(struct roce roce);
/* It pauses @priority alone, from 02:00:00:00:00:01. */
struct frame pfc_frame(unsigned priority, uint16_t quanta);
