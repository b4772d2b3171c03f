/* The binary interface of the first release, on 64-bit Linux. It passes if it compiles and links. */
#include <anyshape/atomics.h>
#include <anyshape/fields.h>
#include <anyshape/model.h>

#define HAS_TYPE(value, ...) __builtin_types_compatible_p(__typeof__(value), __VA_ARGS__)
#define VALUE(name, number) _Static_assert((long)(name) == (number), #name " has changed")
#define FIXED(type, bytes) _Static_assert(sizeof(type) == (bytes), #type " has another size")
#define GROWS(type, bytes) _Static_assert(sizeof(type) >= (bytes), #type " has shrunk")
#define FIELD(type, field, offset, ...)                                                                      \
    _Static_assert(offsetof(type, field) == (offset) && HAS_TYPE(((type *)0)->field, __VA_ARGS__),           \
                   #type "." #field " has changed")
#define FUNCTION(name, ...)                                                                                  \
    _Static_assert(HAS_TYPE(name, __VA_ARGS__), #name " has another type");                                  \
    __typeof__(name) *const linked_##name = name

VALUE(AS_OK, 0);
VALUE(AS_INVALID_ARGUMENT, 1);
VALUE(AS_OUT_OF_MEMORY, 2);
VALUE(AS_LIMIT_EXCEEDED, 3);
VALUE(AS_UNSUPPORTED, 4);
VALUE(AS_IO_ERROR, 5);
VALUE(AS_UNAVAILABLE, 6);
VALUE(AS_DEVICE_ERROR, 7);
VALUE(AS_COMPILE_ERROR, 8);
VALUE(AS_CANCELLED, 9);
VALUE(AS_WRONG_RESULT, 10);
VALUE(AS_INVALID_SIZE, 11);
VALUE(AS_INVALID_JSON, 12);
VALUE(AS_INVALID_MODEL, 13);
VALUE(AS_INVALID_TRACE, 14);
VALUE(AS_INVALID_ARRAY, 15);
VALUE(AS_WRONG_TYPE, 16);
VALUE(AS_UNSUPPORTED_PLAN, 17);
VALUE(AS_PLAN_MISMATCH, 18);
VALUE(AS_CONFLICT, 19);
VALUE(AS_SINGULAR, 20);
VALUE(AS_MISSING_PLAN, 21);
VALUE(AS_LENGTH_MISMATCH, 22);
VALUE(AS_INVALID_ENTRY, 23);
VALUE(AS_OP_MISMATCH, 24);
VALUE(AS_NO_UPDATES, 25);
VALUE(AS_UNKNOWN_KEYS, 26);
VALUE(AS_INVALID_SOURCE, 27);
VALUE(AS_INVALID_INDEX, 28);
VALUE(AS_INVALID_CONSTANT, 29);
VALUE(AS_INVALID_ITEMS, 30);
VALUE(AS_UNKNOWN_KIND, 31);
VALUE(AS_INDEX_OUT_OF_RANGE, 32);
VALUE(AS_UNSAFE_UPDATE, 33);
VALUE(AS_DEVICE_LOST, 34);

VALUE(AS_F32, 0);
VALUE(AS_F16, 1);
VALUE(AS_BF16, 2);
VALUE(AS_F64, 3);
VALUE(AS_C64, 4);
VALUE(AS_C128, 5);
VALUE(AS_I32, 6);
VALUE(AS_U32, 7);
VALUE(AS_I64, 8);
VALUE(AS_U64, 9);

VALUE(AS_PRECISION_F32, 0);
VALUE(AS_PRECISION_TF32, 1);
VALUE(AS_PRECISION_F16, 2);
VALUE(AS_PRECISION_BF16, 3);

VALUE(AS_NCHW, 0);
VALUE(AS_NHWC, 1);

VALUE(AS_FORWARD, 0);
VALUE(AS_BACKWARD_DATA, 1);
VALUE(AS_BACKWARD_FILTER, 2);

VALUE(AS_ACTIVATION_NONE, 0);
VALUE(AS_ACTIVATION_RELU, 1);
VALUE(AS_ACTIVATION_RELU6, 2);
VALUE(AS_ACTIVATION_LEAKY_RELU, 3);
VALUE(AS_ACTIVATION_SIGMOID, 4);
VALUE(AS_ACTIVATION_TANH, 5);
VALUE(AS_ACTIVATION_SILU, 6);
VALUE(AS_ACTIVATION_GELU, 7);
VALUE(AS_ACTIVATION_HARD_SWISH, 8);

VALUE(AS_ATOMIC_ADD, 0);
VALUE(AS_ATOMIC_AND, 1);
VALUE(AS_ATOMIC_OR, 2);
VALUE(AS_ATOMIC_XOR, 3);
VALUE(AS_ATOMIC_FADD, 4);
VALUE(AS_ATOMIC_MAX, 5);
VALUE(AS_ATOMIC_MIN, 6);
VALUE(AS_ATOMIC_UMAX, 7);
VALUE(AS_ATOMIC_UMIN, 8);
VALUE(AS_ATOMIC_XCHG, 9);

VALUE(AS_ORDER_ACQ_REL, 0);
VALUE(AS_ORDER_ACQUIRE, 1);
VALUE(AS_ORDER_RELEASE, 2);
VALUE(AS_ORDER_RELAXED, 3);

VALUE(AS_RECORD, 0);
VALUE(AS_GRID, 1);
VALUE(AS_FIELD, 2);
VALUE(AS_DIAGONAL, 3);
VALUE(AS_SPARSE, 4);

VALUE(AS_KEEP_PRECISION, 0);
VALUE(AS_NARROW_TO_32, 1);

VALUE(AS_COPY, 0);
VALUE(AS_CONJUGATE, 1);
VALUE(AS_REAL_PART, 2);
VALUE(AS_IMAGINARY_PART, 3);
VALUE(AS_MAGNITUDE, 4);
VALUE(AS_ANGLE, 5);
VALUE(AS_SQRT, 6);
VALUE(AS_IS_FINITE, 7);

VALUE(AS_ADD, 0);
VALUE(AS_SUBTRACT, 1);
VALUE(AS_MULTIPLY, 2);
VALUE(AS_DIVIDE, 3);
VALUE(AS_POWER, 4);

VALUE(AS_NORMAL, 0);
VALUE(AS_UNIFORM, 1);

VALUE(AS_MAX_RANK, 6);
VALUE(AS_ANY, -1);
VALUE(AS_ALL_AXES, -1);
VALUE(AS_BATCH_AXIS, 0);

FIXED(as_error, 1292);
FIELD(as_error, status, 0, as_status);
FIELD(as_error, line, 4, uint32_t);
FIELD(as_error, column, 8, uint32_t);
FIELD(as_error, path, 12, char[256]);
FIELD(as_error, message, 268, char[1024]);

GROWS(as_conv, 176);
FIELD(as_conv, struct_size, 0, uint32_t);
FIELD(as_conv, pass, 4, as_pass);
FIELD(as_conv, precision, 8, as_precision);
FIELD(as_conv, layout, 12, as_layout);
FIELD(as_conv, filter_layout, 16, as_layout);
FIELD(as_conv, batch, 24, int64_t);
FIELD(as_conv, height, 32, int64_t);
FIELD(as_conv, width, 40, int64_t);
FIELD(as_conv, channels, 48, int64_t);
FIELD(as_conv, filters, 56, int64_t);
FIELD(as_conv, groups, 64, int64_t);
FIELD(as_conv, filter, 72, int64_t[2]);
FIELD(as_conv, stride, 88, int64_t[2]);
FIELD(as_conv, dilation, 104, int64_t[2]);
FIELD(as_conv, pad_before, 120, int64_t[2]);
FIELD(as_conv, pad_after, 136, int64_t[2]);
FIELD(as_conv, alpha, 152, float);
FIELD(as_conv, beta, 156, float);
FIELD(as_conv, bias, 160, bool);
FIELD(as_conv, residual, 161, bool);
FIELD(as_conv, activation, 164, as_activation);
FIELD(as_conv, leaky_slope, 168, float);
FIELD(as_conv, allow_unrepeatable, 172, bool);

FIXED(as_buckets, 24);
FIELD(as_buckets, axis, 0, const char *);
FIELD(as_buckets, bounds, 8, const int64_t *);
FIELD(as_buckets, bound_count, 16, int32_t);

GROWS(as_device_options, 16);
FIELD(as_device_options, struct_size, 0, uint32_t);
FIELD(as_device_options, threads, 4, uint32_t);
FIELD(as_device_options, cache_folder, 8, const char *);

FIXED(as_port, 72);
FIELD(as_port, name, 0, const char *);
FIELD(as_port, dtype, 8, as_dtype);
FIELD(as_port, rank, 12, int32_t);
FIELD(as_port, dims, 16, int64_t[6]);
FIELD(as_port, bytes, 64, size_t);

FIXED(as_range, 24);
FIELD(as_range, axis, 0, const char *);
FIELD(as_range, low, 8, int64_t);
FIELD(as_range, high, 16, int64_t);

FIXED(as_tune_progress, 32);
FIELD(as_tune_progress, done, 0, int64_t);
FIELD(as_tune_progress, total, 8, int64_t);
FIELD(as_tune_progress, timed, 16, int64_t);
FIELD(as_tune_progress, text, 24, const char *);

GROWS(as_tune_options, 56);
FIELD(as_tune_options, struct_size, 0, uint32_t);
FIELD(as_tune_options, budget_ms, 4, uint32_t);
FIELD(as_tune_options, max_workspace_bytes, 8, uint64_t);
FIELD(as_tune_options, max_variants, 16, uint32_t);
FIELD(as_tune_options, shard, 20, uint32_t);
FIELD(as_tune_options, shard_count, 24, uint32_t);
FIELD(as_tune_options, use_cudnn, 28, bool);
FIELD(as_tune_options, checkpoint_path, 32, const char *);
FIELD(as_tune_options, progress, 40, bool (*)(void *, const as_tune_progress *));
FIELD(as_tune_options, context, 48, void *);

GROWS(as_session_options, 24);
FIELD(as_session_options, struct_size, 0, uint32_t);
FIELD(as_session_options, max_graphs, 4, uint32_t);
FIELD(as_session_options, max_arena_bytes, 8, uint64_t);
FIELD(as_session_options, accept_foreign_plan, 16, bool);
FIELD(as_session_options, max_trace_rows, 20, uint32_t);

GROWS(as_session_stats, 344);
FIELD(as_session_stats, struct_size, 0, uint32_t);
FIELD(as_session_stats, calls, 8, uint64_t);
FIELD(as_session_stats, patched_nodes, 16, uint64_t);
FIELD(as_session_stats, unplanned_calls, 24, uint64_t);
FIELD(as_session_stats, fallback_calls, 32, uint64_t);
FIELD(as_session_stats, cudnn_calls, 40, uint64_t);
FIELD(as_session_stats, modules_loaded, 48, uint64_t);
FIELD(as_session_stats, allocations, 56, uint64_t);
FIELD(as_session_stats, instantiations, 64, uint64_t);
FIELD(as_session_stats, graphs, 72, uint64_t);
FIELD(as_session_stats, arena_bytes, 80, uint64_t);
FIELD(as_session_stats, last_event, 88, char[256]);

GROWS(as_lanes, 64);
FIELD(as_lanes, struct_size, 0, uint32_t);
FIELD(as_lanes, index_dtype, 4, as_dtype);
FIELD(as_lanes, count, 8, uint64_t);
FIELD(as_lanes, addresses, 16, void *const *);
FIELD(as_lanes, base, 24, void *);
FIELD(as_lanes, length, 32, uint64_t);
FIELD(as_lanes, indices, 40, const void *);
FIELD(as_lanes, mask, 48, const uint8_t *);
FIELD(as_lanes, status, 56, uint64_t *);

GROWS(as_memory_stats, 72);
FIELD(as_memory_stats, struct_size, 0, uint32_t);
FIELD(as_memory_stats, used_bytes, 8, uint64_t);
FIELD(as_memory_stats, peak_used_bytes, 16, uint64_t);
FIELD(as_memory_stats, cached_bytes, 24, uint64_t);
FIELD(as_memory_stats, limit_bytes, 32, uint64_t);
FIELD(as_memory_stats, allocations, 40, uint64_t);
FIELD(as_memory_stats, system_allocations, 48, uint64_t);
FIELD(as_memory_stats, reclaims, 56, uint64_t);
FIELD(as_memory_stats, failures, 64, uint64_t);

FIXED(as_cache_kind, 24);
FIELD(as_cache_kind, create, 0, as_status (*)(as_device *, void **, as_error *));
FIELD(as_cache_kind, reclaim, 8, void (*)(void *));
FIELD(as_cache_kind, destroy, 16, void (*)(void *));

FIXED(as_member, 24);
FIELD(as_member, name, 0, const char *);
FIELD(as_member, array, 8, as_array *);
FIELD(as_member, bundle, 16, as_bundle *);

FIXED(as_grid_shape, 24);
FIELD(as_grid_shape, nx, 0, int64_t);
FIELD(as_grid_shape, ny, 8, int64_t);
FIELD(as_grid_shape, pixel_arcmin, 16, double);

FIXED(as_compressed_columns, 48);
FIELD(as_compressed_columns, dtype, 0, as_dtype);
FIELD(as_compressed_columns, rows, 8, int64_t);
FIELD(as_compressed_columns, columns, 16, int64_t);
FIELD(as_compressed_columns, offsets, 24, const int64_t *);
FIELD(as_compressed_columns, indices, 32, const int64_t *);
FIELD(as_compressed_columns, values, 40, const void *);

FIXED(as_scalar, 16);
FIELD(as_scalar, re, 0, double);
FIELD(as_scalar, im, 8, double);

FIXED(as_spectrum, 24);
FIELD(as_spectrum, count, 0, int64_t);
FIELD(as_spectrum, multipoles, 8, const double *);
FIELD(as_spectrum, powers, 16, const double *);

FIXED(as_free_axis, 24);
FIELD(as_free_axis, input, 0, const char *);
FIELD(as_free_axis, dimension, 8, int32_t);
FIELD(as_free_axis, name, 16, const char *);

GROWS(as_model_options, 24);
FIELD(as_model_options, struct_size, 0, uint32_t);
FIELD(as_model_options, precision, 4, as_precision);
FIELD(as_model_options, free_axes, 8, const as_free_axis *);
FIELD(as_model_options, free_axis_count, 16, int32_t);

FIXED(as_dimension, 16);
FIELD(as_dimension, axis, 0, const char *);
FIELD(as_dimension, length, 8, int64_t);

FIXED(as_attribute, 40);
FIELD(as_attribute, name, 0, const char *);
FIELD(as_attribute, integers, 8, const int64_t *);
FIELD(as_attribute, reals, 16, const float *);
FIELD(as_attribute, count, 24, int32_t);
FIELD(as_attribute, text, 32, const char *);

FIXED(as_node, 64);
FIELD(as_node, op, 0, const char *);
FIELD(as_node, name, 8, const char *);
FIELD(as_node, inputs, 16, const char *const *);
FIELD(as_node, input_count, 24, int32_t);
FIELD(as_node, outputs, 32, const char *const *);
FIELD(as_node, output_count, 40, int32_t);
FIELD(as_node, attributes, 48, const as_attribute *);
FIELD(as_node, attribute_count, 56, int32_t);

FUNCTION(as_status_name, const char *(as_status));
FUNCTION(as_dtype_bytes, size_t(as_dtype));
FUNCTION(as_dtype_name, const char *(as_dtype));
FUNCTION(as_version, const char *(void));
FUNCTION(as_device_open, as_status(const char *, const as_device_options *, as_device **, as_error *));
FUNCTION(as_device_close, void(as_device *));
FUNCTION(as_device_is_gpu, bool(const as_device *));
FUNCTION(as_device_name, const char *(const as_device *));
FUNCTION(as_device_finish, as_status(as_device *, as_stream, as_error *));
FUNCTION(as_device_allocate, as_status(as_device *, size_t, as_stream, void **, as_error *));
FUNCTION(as_device_free, void(as_device *, void *, as_stream));
FUNCTION(as_device_upload, as_status(as_device *, void *, const void *, size_t, as_stream, as_error *));
FUNCTION(as_device_download, as_status(as_device *, void *, const void *, size_t, as_stream, as_error *));
FUNCTION(as_network_from_conv, as_status(const as_conv *, as_network **, as_error *));
FUNCTION(as_network_destroy, void(as_network *));
FUNCTION(as_network_axis_count, int32_t(const as_network *));
FUNCTION(as_network_axis_name, const char *(const as_network *, int32_t));
FUNCTION(as_network_input_count, int32_t(const as_network *));
FUNCTION(as_network_output_count, int32_t(const as_network *));
FUNCTION(as_network_ports, as_status(const as_network *, const int64_t *, as_port *, as_port *, as_error *));
FUNCTION(as_network_find_axes, as_status(const as_network *, const as_port *, int64_t *, as_error *));
FUNCTION(as_plan_create, as_status(const as_network *, const as_range *, int32_t, const as_buckets *, int32_t,
                                   as_plan **, as_error *));
FUNCTION(as_plan_save, as_status(const as_plan *, const char *, as_error *));
FUNCTION(as_plan_load, as_status(const char *, as_plan **, as_error *));
FUNCTION(as_plan_destroy, void(as_plan *));
FUNCTION(as_tune, as_status(as_plan *, const as_network *, as_device *, const as_tune_options *, as_error *));
FUNCTION(as_session_create, as_status(as_network *, as_device *, const as_plan *, const as_session_options *,
                                      as_session **, as_error *));
FUNCTION(as_session_destroy, void(as_session *));
FUNCTION(as_session_run,
         as_status(as_session *, const int64_t *, const void *const *, void *const *, as_stream, as_error *));
FUNCTION(as_session_arena_bytes, as_status(as_session *, const int64_t *, uint64_t *, as_error *));
FUNCTION(as_session_get_stats, void(const as_session *, as_session_stats *));
FUNCTION(as_session_save_trace, as_status(const as_session *, const char *, as_error *));
FUNCTION(as_atomic_load,
         as_status(as_device *, const as_lanes *, size_t, const void *, void *, as_stream, as_error *));
FUNCTION(as_atomic_store,
         as_status(as_device *, const as_lanes *, size_t, const void *, as_stream, as_error *));
FUNCTION(as_atomic_update, as_status(as_device *, const as_lanes *, as_atomic_op, as_dtype, as_memory_order,
                                     const void *, void *, as_stream, as_error *));
FUNCTION(as_atomic_compare_swap, as_status(as_device *, const as_lanes *, size_t, as_memory_order,
                                           const void *, const void *, void *, as_stream, as_error *));
FUNCTION(as_atomic_reduce, as_status(as_device *, const as_lanes *, as_atomic_op, as_dtype, const void *,
                                     as_stream, as_error *));
FUNCTION(as_atomic_check, as_status(as_device *, uint64_t *, as_stream, as_error *));
FUNCTION(as_device_get_memory_stats, void(as_device *, as_memory_stats *));
FUNCTION(as_device_set_memory_limit, void(as_device *, uint64_t));
FUNCTION(as_device_reclaim, void(as_device *));
FUNCTION(as_device_cache, as_status(as_device *, const as_cache_kind *, void **, as_error *));
FUNCTION(as_array_create,
         as_status(as_device *, as_dtype, int32_t, const int64_t *, as_stream, as_array **, as_error *));
FUNCTION(as_array_wrap,
         as_status(as_device *, as_dtype, int32_t, const int64_t *, void *, as_array **, as_error *));
FUNCTION(as_array_retain, as_array *(as_array *));
FUNCTION(as_array_release, void(as_array *, as_stream));
FUNCTION(as_array_device, as_device *(const as_array *));
FUNCTION(as_array_is_on_gpu, bool(const as_array *));
FUNCTION(as_array_dtype, as_dtype(const as_array *));
FUNCTION(as_array_rank, int32_t(const as_array *));
FUNCTION(as_array_dims, const int64_t *(const as_array *));
FUNCTION(as_array_count, int64_t(const as_array *));
FUNCTION(as_array_data, void *(const as_array *));
FUNCTION(as_array_upload, as_status(as_array *, const void *, size_t, as_stream, as_error *));
FUNCTION(as_array_download, as_status(const as_array *, void *, size_t, as_stream, as_error *));
FUNCTION(as_array_save, as_status(const as_array *, const char *, as_stream, as_error *));
FUNCTION(as_array_describe, size_t(const as_array *, char *, size_t));
FUNCTION(as_array_format, as_status(const as_array *, as_stream, char **, as_error *));
FUNCTION(as_record_create, as_status(const as_member *, int32_t, as_bundle **, as_error *));
FUNCTION(as_grid_create,
         as_status(as_device *, as_dtype, as_grid_shape, as_stream, as_bundle **, as_error *));
FUNCTION(as_grid_get_shape, as_grid_shape(const as_bundle *));
FUNCTION(as_field_create, as_status(as_bundle *, as_array *, as_bundle **, as_error *));
FUNCTION(as_diagonal_create, as_status(as_array *, as_bundle **, as_error *));
FUNCTION(as_sparse_create,
         as_status(as_device *, const as_compressed_columns *, as_stream, as_bundle **, as_error *));
FUNCTION(as_bundle_retain, as_bundle *(as_bundle *));
FUNCTION(as_bundle_release, void(as_bundle *, as_stream));
FUNCTION(as_bundle_get_kind, as_bundle_kind(const as_bundle *));
FUNCTION(as_bundle_find, as_member(const as_bundle *, const char *));
FUNCTION(as_bundle_member, as_member(const as_bundle *, int32_t));
FUNCTION(as_bundle_is_on_gpu, bool(const as_bundle *));
FUNCTION(as_bundle_describe, as_status(const as_bundle *, char **, as_error *));
FUNCTION(as_array_move,
         as_status(as_array *, as_device *, as_move_precision, as_stream, as_array **, as_error *));
FUNCTION(as_bundle_move,
         as_status(as_bundle *, as_device *, as_move_precision, as_stream, as_bundle **, as_error *));
FUNCTION(as_fill, as_status(as_array *, as_scalar, as_stream, as_error *));
FUNCTION(as_unary, as_status(as_array *, as_unary_op, const as_array *, as_stream, as_error *));
FUNCTION(as_binary,
         as_status(as_array *, const as_array *, as_binary_op, const as_array *, as_stream, as_error *));
FUNCTION(as_binary_scalar,
         as_status(as_array *, const as_array *, as_binary_op, as_scalar, as_stream, as_error *));
FUNCTION(as_combine,
         as_status(as_array *, double, const as_array *, double, const as_array *, as_stream, as_error *));
FUNCTION(as_combine_weighted, as_status(as_array *, const as_array *, double, const as_array *, double,
                                        const as_array *, as_stream, as_error *));
FUNCTION(as_sum, as_status(as_array *, const as_array *, int32_t, as_stream, as_error *));
FUNCTION(as_dot, as_status(as_scalar *, const as_array *, const as_array *, as_stream, as_error *));
FUNCTION(as_equal, as_status(bool *, const as_array *, const as_array *, as_stream, as_error *));
FUNCTION(as_diagonal_apply,
         as_status(as_array *, const as_bundle *, const as_array *, as_stream, as_error *));
FUNCTION(as_diagonal_pseudo_inverse, as_status(const as_bundle *, as_stream, as_bundle **, as_error *));
FUNCTION(as_diagonal_inverse, as_status(const as_bundle *, as_stream, as_bundle **, as_error *));
FUNCTION(as_sparse_apply, as_status(as_array *, const as_bundle *, const as_array *, as_stream, as_error *));
FUNCTION(as_qr, as_status(as_array *, as_array *, const as_array *, as_stream, as_error *));
FUNCTION(as_least_squares, as_status(as_array *, const as_array *, const as_array *, as_stream, as_error *));
FUNCTION(as_generator_create, as_status(as_device *, as_generator **, as_error *));
FUNCTION(as_generator_default, as_status(as_device *, as_generator **, as_error *));
FUNCTION(as_generator_destroy, void(as_generator *));
FUNCTION(as_generator_seed, void(as_generator *, uint64_t, uint64_t));
FUNCTION(as_generator_get_state, void(as_generator *, uint64_t *, uint64_t *));
FUNCTION(as_random_fill, as_status(as_array *, as_distribution, as_generator *, as_stream, as_error *));
FUNCTION(as_random_draw, as_status(double *, as_distribution, as_generator *, as_error *));
FUNCTION(as_rfft, as_status(as_array *, const as_array *, as_stream, as_error *));
FUNCTION(as_irfft, as_status(as_array *, const as_array *, as_stream, as_error *));
FUNCTION(as_filter, as_status(as_array *, const as_bundle *, const as_array *, as_stream, as_error *));
FUNCTION(as_simulate, as_status(as_array *, const as_bundle *, as_generator *, as_stream, as_error *));
FUNCTION(as_spectrum_load, as_status(const char *, as_spectrum *, as_error *));
FUNCTION(as_spectrum_release, void(as_spectrum *));
FUNCTION(as_spectrum_on_grid,
         as_status(as_array *, const as_spectrum *, const as_bundle *, as_stream, as_error *));
FUNCTION(as_covariance_create,
         as_status(const as_spectrum *, const as_bundle *, as_stream, as_bundle **, as_error *));
FUNCTION(as_network_from_onnx, as_status(const char *, const as_model_options *, as_network **, as_error *));
FUNCTION(as_builder_create, as_status(const char *, as_builder **, as_error *));
FUNCTION(as_builder_destroy, void(as_builder *));
FUNCTION(as_builder_add_input,
         as_status(as_builder *, const char *, const as_dimension *, int32_t, as_error *));
FUNCTION(as_builder_add_constant,
         as_status(as_builder *, const char *, as_dtype, const int64_t *, int32_t, const void *, as_error *));
FUNCTION(as_builder_add_node, as_status(as_builder *, const as_node *, as_error *));
FUNCTION(as_builder_add_output, as_status(as_builder *, const char *, as_error *));
FUNCTION(as_network_from_builder,
         as_status(const as_builder *, const as_model_options *, as_network **, as_error *));

int main(void) {
    return 0;
}
