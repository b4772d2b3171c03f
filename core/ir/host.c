#include "core/ir/host.h"

#include <math.h>

#include "core/base/dtype.h"
#include "core/base/integer.h"

enum {
    ALWAYS_FOLDED_ELEMENTS = 1 << 16
};

/* Rules that fail only at run time can leave a view that reaches outside its buffer, so that is checked. */
bool as_walk_start(const as_ir *ir, const as_view *view, as_walk *walk) {
    *walk = (as_walk){.rank = view->rank, .at = view->offset};
    int64_t count = as_fixed_count(&view->shape);
    if (as_failed(ir) || count < 0 || !as_on_host(view) || !as_is_fixed(view->offset)) {
        return false;
    }
    double low = (double)walk->at;
    double high = low;
    for (int32_t d = 0; d < view->rank && count > 0; d++) {
        walk->dims[d] = view->dims[d];
        walk->strides[d] = view->dims[d] > 1 ? view->strides[d] : 0;
        if (!as_is_fixed(walk->strides[d])) {
            return false;
        }
        *(walk->strides[d] < 0 ? &low : &high) += (double)walk->strides[d] * (double)(walk->dims[d] - 1);
    }
    if (count > 0 && (low < 0 || high >= (double)view->buffer->elements)) {
        return false;
    }
    walk->count = count;
    return true;
}

bool as_is_fixed_constant(const as_ir *ir, const as_view *view) {
    as_walk walk;
    return view->buffer->storage == AS_STORAGE_CONSTANT && as_walk_start(ir, view, &walk);
}

bool as_is_scalar(const as_view *view, double *value) {
    const as_ir_buffer *buffer = view->buffer;
    if (buffer->storage != AS_STORAGE_CONSTANT || view->offset < 0 || view->offset >= buffer->literal.count) {
        return false;
    }
    for (int32_t d = 0; d < view->rank; d++) {
        if (view->strides[d] != 0 && view->dims[d] != 1) {
            return false;
        }
    }
    *value = as_literal_real(&buffer->literal, view->offset);
    return true;
}

bool as_worth_folding(const as_shape *shape, int64_t elements) {
    int64_t count = as_fixed_count(shape);
    return count >= 0 && count <= as_max(elements, ALWAYS_FOLDED_ELEMENTS);
}

/* A constant that is read as it stands goes to the device in f32, or in its own integer type. */
static as_dtype device_dtype(as_dtype dtype) {
    return as_dtype_is_float(dtype) ? AS_F32 : dtype;
}

as_view as_literal_view(as_ir *ir, const as_literal *literal, const char *name) {
    as_shape shape = {.rank = literal->rank};
    for (int32_t d = 0; d < shape.rank; d++) {
        shape.dims[d] = literal->dims[d];
    }
    as_view view =
        as_new_buffer(ir, AS_STORAGE_CONSTANT, device_dtype(literal->dtype), &shape, as_plain_order());
    if (!as_failed(ir)) {
        view.buffer->name = name;
        view.buffer->literal = *literal;
        view.buffer->is_in_model = true;
    }
    return view;
}

as_view as_new_host_buffer(as_ir *ir, as_storage storage, as_dtype dtype, const as_shape *shape,
                           as_order order) {
    int64_t count = as_fixed_count(shape);
    as_dtype held = dtype == AS_F64 ? AS_F64 : as_dtype_is_float(dtype) ? AS_F32 : AS_I64;
    size_t item_bytes = storage == AS_STORAGE_SIZES ? sizeof(as_size) : as_dtype_bytes(held);
    void *data = as_spend(ir, count) ? as_ir_allocate(ir, count, item_bytes) : NULL;
    as_view view = as_new_buffer(ir, storage, device_dtype(dtype), shape, order);
    if (!as_failed(ir) && storage == AS_STORAGE_SIZES) {
        view.buffer->literal.dtype = held;
        view.buffer->sizes = data;
    } else if (!as_failed(ir)) {
        view.buffer->literal = (as_literal){.dtype = held, .count = count, .data = data};
    }
    return view;
}

bool as_has_data(const as_ir *ir, const as_view *view) {
    return !as_failed(ir) && (view->buffer->sizes || view->buffer->literal.data);
}

as_view as_new_host_result(as_ir *ir, as_dtype dtype, const as_shape *shape, const as_view *sources,
                           int32_t count) {
    bool of_sizes = false;
    bool has_data = true;
    for (int32_t i = 0; i < count; i++) {
        of_sizes = of_sizes || sources[i].buffer->storage == AS_STORAGE_SIZES;
        has_data = has_data && as_has_data(ir, &sources[i]);
    }
    as_view view = as_new_host_buffer(ir, of_sizes && has_data ? AS_STORAGE_SIZES : AS_STORAGE_CONSTANT,
                                      dtype, shape, as_plain_order());
    if (!has_data && !as_failed(ir)) {
        view.buffer->literal.data = NULL;
    }
    return view;
}

bool as_host_size(as_ir *ir, const as_ir_buffer *buffer, int64_t at, as_size *out) {
    if (buffer->storage == AS_STORAGE_SIZES) {
        *out = buffer->sizes[at];
        return true;
    }
    if (!as_dtype_is_float(buffer->dtype)) {
        *out = as_constant(&ir->sizes, as_literal_integer(&buffer->literal, at));
        return true;
    }
    double value = as_literal_real(&buffer->literal, at);
    *out = isnan(value) ? 0 : as_constant(&ir->sizes, as_real_encode(value));
    return !isnan(value);
}

void as_host_set_real(as_ir_buffer *buffer, int64_t at, double value) {
    if (buffer->literal.dtype == AS_F64) {
        ((double *)buffer->literal.data)[at] = value;
    } else {
        ((float *)buffer->literal.data)[at] = (float)value;
    }
}

void as_host_set_integer(as_ir_buffer *buffer, int64_t at, int64_t value) {
    ((int64_t *)buffer->literal.data)[at] = value;
}

bool as_host_copy(as_ir *ir, as_view to, as_view from) {
    as_walk target;
    as_walk source;
    if (!as_walk_start(ir, &to, &target) || !as_walk_start(ir, &from, &source)) {
        return false;
    }
    const as_literal *literal = &from.buffer->literal;
    bool is_real = as_dtype_is_float(to.buffer->dtype);
    int64_t count = as_has_data(ir, &to) ? target.count : 0;
    for (int64_t i = 0; i < count; i++, as_walk_next(&target), as_walk_next(&source)) {
        if (to.buffer->storage == AS_STORAGE_SIZES) {
            if (!as_host_size(ir, from.buffer, source.at, &to.buffer->sizes[target.at])) {
                return false;
            }
        } else if (is_real) {
            as_host_set_real(to.buffer, target.at, as_literal_real(literal, source.at));
        } else {
            as_host_set_integer(to.buffer, target.at, as_literal_integer(literal, source.at));
        }
    }
    return true;
}

as_view as_host_settled(as_ir *ir, as_view view) {
    const as_ir_buffer *buffer = view.buffer;
    int64_t values[AS_MAX_SIZE_ELEMENTS];
    as_walk walk;
    if (buffer->storage != AS_STORAGE_SIZES || !as_walk_start(ir, &view, &walk) ||
        walk.count > AS_MAX_SIZE_ELEMENTS) {
        return view;
    }
    for (int64_t i = 0; i < walk.count; i++, as_walk_next(&walk)) {
        if (!as_is_constant(&ir->sizes, buffer->sizes[walk.at], &values[i])) {
            return view;
        }
    }
    as_dtype dtype = buffer->literal.dtype == AS_F64 ? AS_F64 : buffer->dtype;
    as_view constant = as_new_host_buffer(ir, AS_STORAGE_CONSTANT, dtype, &view.shape, as_plain_order());
    for (int64_t i = 0; i < walk.count && constant.buffer->literal.data; i++) {
        if (as_dtype_is_float(dtype)) {
            as_host_set_real(constant.buffer, i, as_real_decode(values[i]));
        } else {
            as_host_set_integer(constant.buffer, i, values[i]);
        }
    }
    return constant;
}
