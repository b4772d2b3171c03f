/* The CSV files of `anyshape bench --layers`. */
#include <stdio.h>

#include "native/cli/bench/bench.h"
#include "tests/support/device.h"

static as_status read_conv(const char *headings, const char *cells, as_conv *out) {
    const char *path = test_scratch_path("layers.csv");
    FILE *file = fopen(path, "w");
    CHECK(file);
    fprintf(file, "n,c,h,w,k,r,s,%s\n1,4,9,9,4,3,3,%s\n", headings, cells);
    fclose(file);
    cli context = {0};
    bench_rows rows = {0};
    as_status status = bench_read_layers(&context, path, &rows, &test_error);
    if (status == AS_OK) {
        CHECK_INT(rows.count, 1);
        *out = rows.items[0].conv;
    }
    as_arena_release(&context.arena);
    return status;
}

TEST(headings_are_read_however_they_are_spelled) {
    static const char *const spellings[] = {
        "stride_h,stride_w,pad_h,pad_w,dil_h,dil_w,groups",
        "Stride H,Stride W,Pad H,Pad W,Dil H,Dil W,Groups",
        "strideH,stride-w,Padding (H),padding.w,Dilation H,DILATION_W,group",
    };
    for (size_t i = 0; i < AS_COUNT(spellings); i++) {
        check_context("%s", spellings[i]);
        as_conv conv = {0};
        CHECK_OK(read_conv(spellings[i], "2,3,4,5,6,7,2", &conv));
        CHECK(conv.stride[0] == 2 && conv.stride[1] == 3 && conv.pad_before[0] == 4 &&
              conv.pad_after[1] == 5);
        CHECK(conv.dilation[0] == 6 && conv.dilation[1] == 7 && conv.groups == 2);
    }
}

TEST(one_column_serves_both_directions) {
    as_conv conv = {0};
    CHECK_OK(read_conv("Stride,padding,dilation,notes", "2,3,4,fast", &conv));
    for (int i = 0; i < 2; i++) {
        CHECK(conv.stride[i] == 2 && conv.pad_before[i] == 3 && conv.dilation[i] == 4);
    }
}

TEST(a_spreadsheets_total_is_no_layer) {
    as_conv conv = {0};
    CHECK_OK(read_conv("stride,name", "2,first\n1,4,9,9,4,3,3,3,Total", &conv));
    CHECK_INT(conv.stride[0], 2);
}

TEST(what_could_change_the_layer_is_never_passed_over) {
    static const char *const cases[][3] = {
        {"pad_top", "1", "\"pad_top\" seems to shape the layer"},
        {"vertical stride", "2", "\"vertical stride\" seems to shape the layer"},
        {"stride,stride_w", "2,1", "two columns give stride_w"},
        {"stride_h", "2,2", "\"2\" lies past the 8 columns"},
        {"name", "\"first\n1,4,9,9,4,3,3,second", "a quote is never closed"},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        as_conv conv;
        CHECK_STATUS(read_conv(cases[i][0], cases[i][1], &conv), AS_INVALID_TRACE);
        CHECK_CONTAINS(test_error.message, cases[i][2]);
    }
}
