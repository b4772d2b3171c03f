/* The demo's network: a small HiFi-GAN generator with seeded weights. */
#ifndef AS_CLI_VOCODER_H
#define AS_CLI_VOCODER_H

#include "anyshape.h"

/* The input "mel" is 1 by CLI_VOCODER_BANDS by frames; the output "audio" is 1 by 1 by CLI_VOCODER_HOP *
 * frames. */
enum {
    CLI_VOCODER_BANDS = 40,
    CLI_VOCODER_HOP = 64
};

/* Its one axis is "frames". */
as_status cli_vocoder(as_precision precision, as_network **out, as_error *error);

/* The same network by plain loops in float64, for checking. */
as_status cli_vocoder_reference(const float *mel, int64_t frames, double *audio, as_error *error);

#endif
