/* Text files compiled into a library by anyshape_embed() of cmake/Embed.cmake. */
#ifndef AS_SYSTEM_EMBEDDED_H
#define AS_SYSTEM_EMBEDDED_H

/* A table of them ends with a NULL name. */
typedef struct as_embedded {
    const char *name; /* without its folder */
    const char *text;
} as_embedded;

#endif
