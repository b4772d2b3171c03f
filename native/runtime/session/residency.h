/* A network's weights on a device, as they are and as kernels prepare them. All its sessions there share
 * them. */
#ifndef AS_SESSION_RESIDENCY_H
#define AS_SESSION_RESIDENCY_H

#include "native/device/device.h"

typedef struct as_residency as_residency;

/*
 * The weights of one of `first`'s variants. The first to ask uploads those that no other variant has brought,
 * and the last to release any variant's frees them all.
 */
as_status as_residency_acquire(as_network *first, const as_network *variant, as_device *device,
                               as_residency **out, as_error *error);
/* No queued work may still read them. Accepts NULL. */
void as_residency_release(as_residency *residency);

void *as_residency_constant(const as_residency *residency, int32_t tensor);

/* The layer's weights in the variant's format. The first to ask runs `kernel`, the recipe's first step. */
as_status as_residency_prepared(as_residency *residency, const as_layer *layer, const as_variant *variant,
                                const as_recipe *recipe, as_kernel *kernel, void **out, as_error *error);

/* Waits until all that has been asked for is on the device. */
as_status as_residency_finish(as_residency *residency, as_error *error);

#endif
