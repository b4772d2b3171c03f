/* anyshape/array.h and anyshape/memory.h: arrays, bundles, moving them, and the pool behind them. */
#include <anyshape/array.h>

#include "client.h"

static const double values[] = {1, 2, 3, 4, 5, 6};

static as_array *create_map(as_device *device) {
    as_array *map = NULL;
    TRY(as_array_create(device, AS_F64, 2, (int64_t[]){2, 3}, NULL, &map, &error));
    TRY(as_array_upload(map, values, sizeof values, NULL, &error));
    EXPECT(as_array_device(map) == device && !as_array_is_on_gpu(map) && as_array_dtype(map) == AS_F64);
    EXPECT(as_array_rank(map) == 2 && as_array_dims(map)[1] == 3 && as_array_count(map) == 6);
    EXPECT(((const double *)as_array_data(map))[4] == 5);
    char description[64];
    EXPECT(as_array_describe(map, description, sizeof description) == strlen("f64[2, 3] on cpu"));
    char *text = NULL;
    TRY(as_array_format(map, NULL, &text, &error));
    EXPECT(strstr(text, "4, 5, 6") != NULL);
    free(text);
    TRY(as_array_save(map, "arrays.npy", NULL, &error));
    return map;
}

static as_bundle *create_record(as_device *device, as_array *map) {
    const as_compressed_columns matrix = {AS_F64, 3, 2, (int64_t[]){0, 2, 3}, (int64_t[]){0, 2, 1}, values};
    as_member members[] = {
        {"grid", NULL, NULL}, {"field", NULL, NULL}, {"diagonal", NULL, NULL}, {"sparse", NULL, NULL}};
    TRY(as_grid_create(device, AS_F64, (as_grid_shape){2, 3, 1.5}, NULL, &members[0].bundle, &error));
    TRY(as_field_create(members[0].bundle, map, &members[1].bundle, &error));
    TRY(as_diagonal_create(map, &members[2].bundle, &error));
    TRY(as_sparse_create(device, &matrix, NULL, &members[3].bundle, &error));
    as_bundle *record = NULL;
    TRY(as_record_create(members, 4, &record, &error));
    for (int i = 0; i < 4; i++) {
        as_bundle_release(members[i].bundle, NULL);
    }
    return record;
}

static void check_moved(as_bundle *record, as_device *device) {
    as_bundle *moved = NULL;
    TRY(as_bundle_move(record, device, AS_NARROW_TO_32, NULL, &moved, &error));
    as_bundle *field = as_bundle_find(moved, "field").bundle;
    EXPECT(as_bundle_get_kind(field) == AS_FIELD && as_grid_get_shape(field).pixel_arcmin == 1.5);
    EXPECT(as_bundle_find(field, "grid").bundle == as_bundle_member(moved, 0).bundle);
    EXPECT(as_array_count(as_bundle_find(as_bundle_find(moved, "sparse").bundle, "offsets").array) == 3);
    EXPECT(!as_bundle_is_on_gpu(moved));
    float narrowed[6];
    TRY(as_array_download(as_bundle_find(field, "values").array, narrowed, sizeof narrowed, NULL, &error));
    EXPECT(narrowed[5] == 6);
    as_bundle_release(moved, NULL);
}

static as_memory_stats memory_of(as_device *device) {
    as_memory_stats stats = AS_MEMORY_STATS_INIT;
    as_device_get_memory_stats(device, &stats);
    return stats;
}

static as_status create_counter(as_device *device, void **out, as_error *failure) {
    (void)device;
    (void)failure;
    *out = calloc(1, sizeof(int));
    return *out ? AS_OK : AS_OUT_OF_MEMORY;
}

static void count_reclaim(void *counter) {
    ++*(int *)counter;
}

static void check_pool(as_device *device) {
    static const as_cache_kind kind = {create_counter, count_reclaim, free};
    void *reclaims = NULL;
    TRY(as_device_cache(device, &kind, &reclaims, &error));
    as_device_reclaim(device);
    as_memory_stats stats = memory_of(device);
    EXPECT(stats.used_bytes + stats.cached_bytes == 0 && stats.peak_used_bytes > 0 && *(int *)reclaims == 1);
    void *memory = NULL;
    as_device_set_memory_limit(device, 1024);
    EXPECT(as_device_allocate(device, 4096, NULL, &memory, &error) == AS_OUT_OF_MEMORY);
    EXPECT(memory_of(device).failures == 1);
}

int main(void) {
    as_device *first = open_cpu();
    as_device *second = open_cpu();
    as_array *map = create_map(first);
    as_bundle *record = create_record(first, map);
    check_moved(record, second);
    as_bundle_release(record, NULL);
    as_array_release(map, NULL);
    check_pool(first);
    as_device_close(first);
    as_device_close(second);
    return 0;
}
