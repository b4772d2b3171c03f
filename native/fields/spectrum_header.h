/* What the line that names a spectrum's columns says: which holds the power, and in what form. */
#ifndef AS_FIELDS_SPECTRUM_HEADER_H
#define AS_FIELDS_SPECTRUM_HEADER_H

#include <stdbool.h>
#include <stddef.h>

#define AS_SPECTRUM_SEPARATORS " \t,;|\""

typedef enum as_power_form {
    AS_POWER_UNNAMED,
    AS_POWER_C,      /* C(l) */
    AS_POWER_D,      /* l(l + 1) C(l) / 2 pi */
    AS_POWER_FIELDS, /* named by its fields alone, such as TT: D in the tables of CAMB and CLASS */
    AS_POWER_UNCLEAR /* another multiple of C(l) */
} as_power_form;

typedef struct as_spectrum_header {
    size_t columns;
    size_t power_column;       /* from 0: the temperature's, or else the one after the multipole */
    as_power_form form;        /* of that column */
    as_power_form second_form; /* of the column after the multipole, which is all that a row of two has */
} as_spectrum_header;

/* Leaves `out` alone unless the line, a comment or not, names the multipole and then a spectrum. */
void as_spectrum_read_header(const char *line, as_spectrum_header *out);

#endif
