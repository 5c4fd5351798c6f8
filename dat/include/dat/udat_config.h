/* The API version that a program built with these headers asks for. */
#ifndef DAT_UDAT_CONFIG_H
#define DAT_UDAT_CONFIG_H

#define DAT_VERSION_MAJOR 1
#define DAT_VERSION_MINOR 2

/* What dat_ia_open asks for. A thread-safe adapter serves this request too. */
#undef DAT_THREADSAFE
#define DAT_THREADSAFE DAT_FALSE

#endif
