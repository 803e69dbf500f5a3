/* Text files built into the program. */
#pragma once

/* Builds the text file at @path, relative to the project's root, into the string @name. */
#define RS_EMBED(name, path)                                                                       \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection");   \
	extern const char(name)[] __attribute__((visibility("hidden")))
