/* Bundles in general, and the kinds that need no more than a check: records, grids, fields and diagonals. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/dtype.h"
#include "native/arrays/array.h"

#define MAX_RECORD_MEMBERS 4096
#define MAX_GRID_PIXELS ((int64_t)1 << 24)
/* Within these, a pixel's area and every multipole are normal numbers in f32. */
#define MIN_PIXEL_ARCMIN 1e-12
#define MAX_PIXEL_ARCMIN 1e12

static void adopt(as_bundle *bundle, const as_member *member) {
    if (member->array) {
        bool on_gpu = as_array_is_on_gpu(as_array_retain(member->array));
        bundle->has_gpu_array |= on_gpu;
        bundle->has_cpu_array |= !on_gpu;
        return;
    }
    const as_bundle *inner = as_bundle_retain(member->bundle);
    bundle->has_gpu_array |= inner->has_gpu_array;
    bundle->has_cpu_array |= inner->has_cpu_array;
    if (inner->depth >= bundle->depth) {
        bundle->depth = inner->depth + 1;
    }
}

as_status as_bundle_create(const as_bundle_header *header, const as_member *members, int32_t count,
                           as_bundle **out, as_error *error) {
    size_t bytes = sizeof(as_bundle) + (size_t)count * sizeof(as_member);
    for (int32_t i = 0; i < count; i++) {
        bytes += strlen(members[i].name) + 1;
    }
    as_bundle *bundle = calloc(1, bytes);
    if (!bundle) {
        return as_fail_memory(error);
    }
    bundle->references = 1;
    bundle->header = *header;
    bundle->depth = 1;
    bundle->count = count;
    char *name = (char *)&bundle->members[count];
    for (int32_t i = 0; i < count; i++) {
        size_t name_bytes = strlen(members[i].name) + 1;
        bundle->members[i] = members[i];
        bundle->members[i].name = memcpy(name, members[i].name, name_bytes);
        name += name_bytes;
        adopt(bundle, &members[i]);
    }
    *out = bundle;
    return AS_OK;
}

static as_status check_member(const as_member *members, int32_t index, as_error *error) {
    const as_member *member = &members[index];
    if (!member->name || !member->name[0]) {
        return as_fail(error, AS_INVALID_ARGUMENT, "members", "member %d has no name", index);
    }
    if (!member->array == !member->bundle) {
        return as_fail(error, AS_INVALID_ARGUMENT, member->name, "must be either an array or a bundle");
    }
    if (member->bundle && member->bundle->depth >= AS_MAX_BUNDLE_DEPTH) {
        return as_fail(error, AS_LIMIT_EXCEEDED, member->name, "bundles nest at most %d deep",
                       AS_MAX_BUNDLE_DEPTH);
    }
    for (int32_t earlier = 0; earlier < index; earlier++) {
        if (strcmp(members[earlier].name, member->name) == 0) {
            return as_fail(error, AS_INVALID_ARGUMENT, member->name, "members %d and %d have one name",
                           earlier, index);
        }
    }
    return AS_OK;
}

as_status as_record_create(const as_member *members, int32_t count, as_bundle **out, as_error *error) {
    AS_REQUIRE(out, error);
    *out = NULL;
    if (count < 0) {
        return as_fail(error, AS_INVALID_ARGUMENT, "count", "is negative: %d", count);
    }
    if (count > MAX_RECORD_MEMBERS) {
        return as_fail(error, AS_LIMIT_EXCEEDED, "count", "a record has at most %d members, not %d",
                       MAX_RECORD_MEMBERS, count);
    }
    for (int32_t i = 0; i < count; i++) {
        AS_REQUIRE(members, error);
        AS_TRY(check_member(members, i, error));
    }
    return as_bundle_create(&(as_bundle_header){.kind = AS_RECORD}, members, count, out, error);
}

/* The first `count` multipoles of an axis of `pixels`. */
static as_status create_multipoles(as_device *device, as_dtype dtype, as_grid_shape shape, int64_t pixels,
                                   int64_t count, as_stream stream, as_array **out, as_error *error) {
    void *host = malloc((size_t)count * as_dtype_bytes(dtype));
    if (!host) {
        return as_fail_memory(error);
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t frequency = i <= (pixels - 1) / 2 ? i : i - pixels;
        as_element_store(host, dtype, i, (double)frequency * as_grid_step(shape, pixels));
    }
    as_status status = as_array_from_host(device, dtype, 1, &count, host, stream, out, error);
    free(host);
    return status;
}

static as_status check_grid(as_dtype dtype, as_grid_shape shape, as_error *error) {
    if (dtype != AS_F32 && dtype != AS_F64) {
        return as_fail(error, AS_WRONG_TYPE, "dtype", "a grid is f32 or f64, not %s", as_dtype_name(dtype));
    }
    if (shape.nx < 1 || shape.ny < 1 || shape.nx > MAX_GRID_PIXELS || shape.ny > MAX_GRID_PIXELS) {
        return as_fail(error, AS_INVALID_ARGUMENT, "shape",
                       "a grid has 1 to %" PRId64 " pixels a side, not %" PRId64 " by %" PRId64,
                       MAX_GRID_PIXELS, shape.nx, shape.ny);
    }
    if (!(shape.pixel_arcmin >= MIN_PIXEL_ARCMIN && shape.pixel_arcmin <= MAX_PIXEL_ARCMIN)) {
        return as_fail(error, AS_INVALID_ARGUMENT, "shape", "a pixel has %g to %g arcminutes, not %g",
                       MIN_PIXEL_ARCMIN, MAX_PIXEL_ARCMIN, shape.pixel_arcmin);
    }
    return AS_OK;
}

as_status as_grid_create(as_device *device, as_dtype dtype, as_grid_shape shape, as_stream stream,
                         as_bundle **out, as_error *error) {
    AS_REQUIRE(out, error);
    *out = NULL;
    AS_TRY(check_grid(dtype, shape, error));
    as_member axes[] = {{.name = "lx"}, {.name = "ly"}};
    as_status status =
        create_multipoles(device, dtype, shape, shape.nx, shape.nx, stream, &axes[0].array, error);
    if (status == AS_OK) {
        int64_t half = shape.ny / 2 + 1;
        status = create_multipoles(device, dtype, shape, shape.ny, half, stream, &axes[1].array, error);
    }
    if (status == AS_OK) {
        status = as_bundle_create(&(as_bundle_header){.kind = AS_GRID, .grid = shape}, axes, 2, out, error);
    }
    as_array_release(axes[0].array, stream);
    as_array_release(axes[1].array, stream);
    return status;
}

as_grid_shape as_grid_get_shape(const as_bundle *bundle) {
    return bundle->header.grid;
}

static as_status check_floating(const as_array *values, as_error *error) {
    AS_REQUIRE(values, error);
    if (!as_dtype_is_floating(values->dtype)) {
        return as_fail(error, AS_WRONG_TYPE, "values", "must be real or complex, not %s",
                       as_dtype_name(values->dtype));
    }
    return AS_OK;
}

as_status as_field_create(as_bundle *grid, as_array *values, as_bundle **out, as_error *error) {
    AS_REQUIRE(out, error);
    *out = NULL;
    AS_TRY(check_floating(values, error));
    if (!grid || grid->header.kind != AS_GRID) {
        return as_fail(error, AS_INVALID_ARGUMENT, "grid", "must be a grid");
    }
    if (values->device != grid->members[0].array->device) {
        return as_fail(error, AS_INVALID_ARGUMENT, "values", "%s is not on the device of its grid",
                       as_describe(values).text);
    }
    as_grid_shape shape = grid->header.grid;
    int64_t width = as_dtype_is_complex(values->dtype) ? shape.ny / 2 + 1 : shape.ny;
    int32_t rank = values->rank;
    if (rank < 2 || rank > 3 || values->dims[rank - 2] != shape.nx || values->dims[rank - 1] != width) {
        return as_fail(error, AS_INVALID_ARGUMENT, "values",
                       "%s does not fit the grid: it must be [%" PRId64 ", %" PRId64 "], or a batch of such",
                       as_describe(values).text, shape.nx, width);
    }
    as_member members[] = {[AS_VALUES] = {"values", values, NULL}, [AS_FIELD_GRID] = {"grid", NULL, grid}};
    return as_bundle_create(&(as_bundle_header){.kind = AS_FIELD, .grid = shape}, members, 2, out, error);
}

as_status as_diagonal_create(as_array *values, as_bundle **out, as_error *error) {
    AS_REQUIRE(out, error);
    *out = NULL;
    AS_TRY(check_floating(values, error));
    as_member member = {"values", values, NULL};
    return as_bundle_create(&(as_bundle_header){.kind = AS_DIAGONAL}, &member, 1, out, error);
}

as_bundle *as_bundle_retain(as_bundle *bundle) {
    if (bundle) {
        bundle->references++;
    }
    return bundle;
}

void as_bundle_release(as_bundle *bundle, as_stream stream) {
    if (!bundle || --bundle->references > 0) {
        return;
    }
    for (int32_t i = 0; i < bundle->count; i++) {
        as_array_release(bundle->members[i].array, stream);
        as_bundle_release(bundle->members[i].bundle, stream);
    }
    free(bundle);
}

as_bundle_kind as_bundle_get_kind(const as_bundle *bundle) {
    return bundle->header.kind;
}

as_member as_bundle_find(const as_bundle *bundle, const char *name) {
    for (int32_t i = 0; bundle && name && i < bundle->count; i++) {
        if (strcmp(bundle->members[i].name, name) == 0) {
            return bundle->members[i];
        }
    }
    return (as_member){0};
}

as_member as_bundle_member(const as_bundle *bundle, int32_t index) {
    return bundle && index >= 0 && index < bundle->count ? bundle->members[index] : (as_member){0};
}

bool as_bundle_is_on_gpu(const as_bundle *bundle) {
    return bundle->has_gpu_array && !bundle->has_cpu_array;
}
