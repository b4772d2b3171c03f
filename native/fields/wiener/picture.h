/* Maps as pictures. */
#ifndef AS_WIENER_PICTURE_H
#define AS_WIENER_PICTURE_H

#include "anyshape/array.h"

/* Writes a map [nx][ny] as a PNG of nx rows: blue at -range, through white, to red at +range. */
as_status picture_save(const as_array *map, double range, const char *path, as_error *error);

#endif
