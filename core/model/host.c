#include <math.h>

#include "core/base/integer.h"
#include "core/model/program.h"

enum {
    ALWAYS_FOLDED_ELEMENTS = 1 << 16,
    MAX_CHANGING_REALS = 16
};

/* The number of elements, or -1 if it changes or is past all limits. */
static int64_t fixed_count(const as_program *program, const as_view *view) {
    int64_t count = 1;
    for (int32_t d = 0; d < view->rank; d++) {
        int64_t length;
        if (!as_known(program, view->dims[d], &length) || length < 0 ||
            !as_checked_mul(count, length, &count) || count > AS_MAX_TENSOR_BYTES) {
            return -1;
        }
    }
    return count;
}

/* Rules that fail only at run time can leave a view that reaches outside its buffer, so that is checked. */
bool as_walk_start(const as_program *program, const as_view *view, as_walk *walk) {
    *walk = (as_walk){.rank = view->rank};
    int64_t count = fixed_count(program, view);
    if (as_failed(program) || count < 0 || !as_on_host(program, view) ||
        !as_known(program, view->offset, &walk->at)) {
        return false;
    }
    int64_t elements = 0;
    as_known(program, as_buffer_of(program, view)->elements, &elements);
    double low = (double)walk->at;
    double high = low;
    for (int32_t d = 0; d < view->rank && count > 0; d++) {
        as_known(program, view->dims[d], &walk->dims[d]);
        if (walk->dims[d] > 1 && !as_known(program, view->strides[d], &walk->strides[d])) {
            return false;
        }
        *(walk->strides[d] < 0 ? &low : &high) += (double)walk->strides[d] * (double)(walk->dims[d] - 1);
    }
    if (count > 0 && (low < 0 || high >= (double)elements)) {
        return false;
    }
    walk->count = count;
    return true;
}

bool as_worth_folding(const as_program *program, const as_view *shape, int64_t elements) {
    int64_t count = fixed_count(program, shape);
    return count >= 0 && count <= as_max(elements, ALWAYS_FOLDED_ELEMENTS);
}

as_view as_new_constant(as_program *program, const as_view *shape, as_order order) {
    int64_t count = fixed_count(program, shape);
    const float *data = as_spend(program, count) ? as_program_allocate(program, count, sizeof *data) : NULL;
    as_view view = as_new_buffer(program, AS_BUFFER_CONSTANT, AS_F32, shape, order);
    if (!as_failed(program)) {
        as_buffer_of(program, &view)->literal = (as_literal){.dtype = AS_F32, .count = count, .data = data};
    }
    return view;
}

as_view as_new_sizes(as_program *program, as_dtype dtype, const as_view *shape) {
    int64_t count = fixed_count(program, shape);
    if (count < 0 || count > AS_MAX_SIZE_ELEMENTS) {
        as_refuse(program, AS_UNSUPPORTED,
                  "a tensor of integers must have a fixed shape, of at most %d elements",
                  AS_MAX_SIZE_ELEMENTS);
    }
    as_number *numbers =
        as_spend(program, 2 * count) ? as_program_allocate(program, count, sizeof *numbers) : NULL;
    as_view view = as_new_buffer(program, AS_BUFFER_SIZES, dtype, shape, as_plain_order());
    if (!as_failed(program)) {
        as_buffer_of(program, &view)->numbers = numbers;
    }
    return view;
}

as_view as_literal_view(as_program *program, const as_literal *literal, const char *name) {
    as_view shape = {.rank = literal->refusal ? 0 : literal->rank};
    if (literal->refusal) {
        as_refuse(program, AS_UNSUPPORTED, "\"%.100s\" %s", name, literal->refusal);
    }
    for (int32_t d = 0; d < shape.rank; d++) {
        shape.dims[d] = as_size(program, literal->dims[d]);
    }
    bool integer = as_literal_is_integer(literal);
    as_view view = integer ? as_new_sizes(program, AS_I64, &shape)
                           : as_new_buffer(program, AS_BUFFER_CONSTANT, AS_F32, &shape, as_plain_order());
    if (as_failed(program)) {
        return view;
    }
    as_program_buffer *buffer = as_buffer_of(program, &view);
    buffer->name = name;
    buffer->literal = *literal;
    for (int64_t i = 0; buffer->numbers && i < literal->count; i++) {
        buffer->numbers[i] = (as_number){as_size(program, as_literal_integer(literal, i)), program->one};
    }
    return view;
}

/* Only the maker of a constant writes to it. */
static float *floats_of(const as_program *program, const as_view *view) {
    return (float *)as_buffer_of(program, view)->literal.data;
}

as_view as_scalar(as_program *program, double value) {
    as_view view = as_new_constant(program, &(as_view){0}, as_plain_order());
    if (!as_failed(program)) {
        *floats_of(program, &view) = (float)value;
    }
    return view;
}

bool as_is_scalar(const as_program *program, const as_view *view, float *value) {
    const as_program_buffer *buffer = as_buffer_of(program, view);
    int64_t at;
    if (buffer->kind != AS_BUFFER_CONSTANT || !as_known(program, view->offset, &at) || at < 0 ||
        at >= buffer->literal.count) {
        return false;
    }
    for (int32_t d = 0; d < view->rank; d++) {
        if (view->strides[d] != program->zero && !as_is(program, view->dims[d], 1)) {
            return false;
        }
    }
    *value = (float)as_literal_real(&buffer->literal, at);
    return true;
}

void as_copy_on_host(as_program *program, as_view to, as_view from) {
    as_walk target;
    as_walk source;
    if (!as_walk_start(program, &to, &target) || !as_walk_start(program, &from, &source)) {
        as_refuse(program, AS_UNSUPPORTED, "which integers it takes must not depend on the sizes");
        return;
    }
    as_program_buffer *buffer = as_buffer_of(program, &to);
    const as_literal *literal = &as_buffer_of(program, &from)->literal;
    if (buffer->kind == AS_BUFFER_CONSTANT && (!literal->data || !buffer->literal.data)) {
        buffer->literal.data = NULL;
        return;
    }
    for (int64_t i = 0; i < target.count; i++, as_walk_next(&target), as_walk_next(&source)) {
        if (buffer->kind == AS_BUFFER_SIZES) {
            buffer->numbers[target.at] = as_number_at(program, from.buffer, source.at);
        } else {
            floats_of(program, &to)[target.at] = (float)as_literal_real(literal, source.at);
        }
    }
}

as_number as_fraction(as_program *program, as_expr top, as_expr bottom) {
    int64_t a;
    int64_t b;
    if (as_known(program, top, &a) && as_known(program, bottom, &b) && a != INT64_MIN && b > 1) {
        int64_t divisor = as_gcd(a < 0 ? -a : a, b);
        return (as_number){as_size(program, a / divisor), as_size(program, b / divisor)};
    }
    return (as_number){top, bottom};
}

/* The first convergent of the continued fraction that rounds to the value, so that 0.7f times 10 is 7. */
static as_number from_float(as_program *program, float value) {
    double size = fabs((double)value);
    if (!(size < 0x1p62) || (size > 0 && size < 0x1p-36)) {
        as_refuse(program, AS_UNSUPPORTED, "%g cannot take part in the arithmetic of sizes", (double)value);
        return (as_number){program->one, program->one};
    }
    double tops[2] = {1, floor(size)};
    double bottoms[2] = {0, 1};
    for (double rest = size; (float)(tops[1] / bottoms[1]) != (float)size && bottoms[1] < 0x1p37;) {
        rest = 1 / (rest - floor(rest));
        double top = floor(rest) * tops[1] + tops[0];
        double bottom = floor(rest) * bottoms[1] + bottoms[0];
        if (!(top < 0x1p62 && bottom < 0x1p62)) {
            break;
        }
        tops[0] = tops[1];
        tops[1] = top;
        bottoms[0] = bottoms[1];
        bottoms[1] = bottom;
    }
    return (as_number){as_size(program, (int64_t)copysign(tops[1], value)),
                       as_size(program, (int64_t)bottoms[1])};
}

as_number as_number_at(as_program *program, int32_t buffer, int64_t at) {
    const as_program_buffer *source = &program->buffers[buffer];
    return source->kind == AS_BUFFER_SIZES
               ? source->numbers[at]
               : from_float(program, (float)as_literal_real(&source->literal, at));
}

/* A size as a float on the device: the counter's element of that number. */
static as_view size_on_device(as_program *program, as_expr size) {
    int64_t value;
    if (as_known(program, size, &value)) {
        return as_scalar(program, (double)value);
    }
    as_view out = as_new_buffer(program, AS_BUFFER_INTERNAL, AS_F32, &(as_view){0}, as_plain_order());
    as_copy(program, out, (as_view){.buffer = AS_COUNTER, .offset = size});
    return out;
}

static as_view numbers_on_device(as_program *program, const as_view *shape, const as_number *numbers,
                                 int64_t count) {
    if (count > MAX_CHANGING_REALS) {
        as_refuse(program, AS_UNSUPPORTED, "at most %d sizes can become one tensor of data",
                  MAX_CHANGING_REALS);
    }
    as_view out = as_new_buffer(program, AS_BUFFER_INTERNAL, AS_F32, shape, as_plain_order());
    for (int64_t i = 0; i < count && !as_failed(program); i++) {
        as_view quotient = as_binary(program, AS_EW_DIV, size_on_device(program, numbers[i].top),
                                     size_on_device(program, numbers[i].bottom));
        as_copy(program, (as_view){.buffer = out.buffer, .offset = as_size(program, i)}, quotient);
    }
    return out;
}

as_view as_real(as_program *program, as_view view) {
    /* A whole buffer is converted, so that strides stay right. Where it can be, it is cut down first. */
    as_walk walk;
    if (as_buffer_of(program, &view)->kind == AS_BUFFER_SIZES && as_walk_start(program, &view, &walk) &&
        walk.count <= MAX_CHANGING_REALS) {
        view = as_copy_of(program, view, as_plain_order());
    }
    const as_program_buffer buffer = *as_buffer_of(program, &view);
    int64_t count;
    if (buffer.kind != AS_BUFFER_SIZES || !as_known(program, buffer.elements, &count)) {
        return view;
    }
    as_view shape = {.rank = 1, .dims = {buffer.elements}};
    as_view constant = as_new_constant(program, &shape, as_plain_order());
    view.buffer = constant.buffer;
    for (int64_t i = 0; i < count && !as_failed(program); i++) {
        int64_t top;
        int64_t bottom;
        if (!as_known(program, buffer.numbers[i].top, &top) ||
            !as_known(program, buffer.numbers[i].bottom, &bottom)) {
            view.buffer = numbers_on_device(program, &shape, buffer.numbers, count).buffer;
            break;
        }
        floats_of(program, &constant)[i] = (float)((double)top / (double)bottom);
    }
    return view;
}
