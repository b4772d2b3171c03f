/* What graphs become: their values on small data, their layers, and their errors. */
#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "tests/model/sketch.h"

TEST(small_graphs_give_known_values) {
    static const float x[] = {1, -2, 3, 4, 5, -6, 7, 8};
    static const struct {
        const char *nodes; /* on x, which is 1 by 2 by 4 */
        int64_t count;
        double want[16];
    } cases[] = {
        {"y = Transpose x perm=0,2,1", 8, {1, 5, -2, -6, 3, 7, 4, 8}},
        {"y = Slice x -1 -9223372036854775807 2 -2", 4, {4, -2, 8, -6}},
        {"a,y = Split x axis=2 num_outputs=2", 4, {3, 4, 7, 8}},
        {"y = Gather x 3,0 axis=2", 4, {4, 1, 8, 5}},
        {"i = Reshape 3,0,1,1 2,2; y = Gather x i axis=2", 8, {4, 1, -2, -2, 8, 5, -6, -6}},
        {"r = Relu x; y = Concat r x axis=2", 16, {1, 0, 3, 4, 1, -2, 3, 4, 5, 0, 7, 8, 5, -6, 7, 8}},
        {"y = Pad x 2,1 _ 2 mode=reflect", 14, {3, -2, 1, -2, 3, 4, 3, 7, -6, 5, -6, 7, 8, 7}},
        {"y = Pad x 1,-1 _ 2 mode=wrap", 8, {3, 1, -2, 3, 7, 5, -6, 7}},
        {"y = Pad x -3,1 #9.0 2", 4, {4, 9, 8, 9}},
        {"y = MaxPool x kernel_shape=3 strides=2 ceil_mode=1", 4, {3, 4, 7, 8}},
        {"y = AveragePool x kernel_shape=2 strides=3 pads=0,1", 4, {-0.5, 4, -0.5, 8}},
        {"y = AveragePool x kernel_shape=2 strides=3 pads=0,1 count_include_pad=1", 4, {-0.5, 2, -0.5, 4}},
        {"y = Resize x _ 1.0,1.0,0.5 mode=linear", 4, {-0.5, 3.5, -0.5, 7.5}},
        {"y = Resize x _ _ 1,1,6 coordinate_transformation_mode=asymmetric nearest_mode=floor",
         6,
         {1, 1, -2, 3, 3, 4}},
        {"y = ReduceMean x 2", 2, {1.5, 3.5}},
        {"y = ReduceMax x 1", 4, {5, -2, 7, 8}},
        {"t = Transpose x perm=0,2,1; y = MatMul x t", 4, {30, 70, 70, 174}},
        {"f = Reshape 1.0,2.0 1,2,1; c = Conv x f; s = Mul c #2.0; y = Sub s #1.0", 4, {21, -29, 33, 39}},
        {"f = Reshape 1.0,2.0,3.0,4.0 2,1,2; y = ConvTranspose x f strides=2 pads=1,5", 2, {22, -20}},
        {"f = Reshape 1.0,0.0,0.0,1.0 1,2,2; p = Pad x 1,0 _ 2; y = Conv p f", 4, {5, -5, 5, 11}},
        {"f = Reshape 1.0,0.0,0.0,1.0,0.0,0.0 1,2,3; y = Conv x f strides=2 auto_pad=SAME_LOWER", 2, {0, -8}},
        {"y = ReduceMin x 2", 2, {-2, -6}},
        {"m = ReduceMin x 2; y = Softplus m", 2, {0.126928011, 0.002475685}},
        {"m = ReduceMin x 2; y = Mish m", 2, {-0.252501483, -0.014854080}},
        {"m = ReduceMax x 2; y = Log m", 2, {1.386294361, 2.079441542}},
        {"m = ReduceMax x 2; b = Mul m #50.0; y = LogSoftmax b axis=1", 2, {-200, 0}},
        {"m = ReduceMax x 2; y = LogSoftmax m axis=1", 2, {-4.018149928, -0.018149928}},
        /* What is not chosen may be NaN. */
        {"g = Greater x #3.0; s = Sub x #4.0; r = Sqrt s; q = Mul r r; y = Where g q x",
         8,
         {1, -2, 3, 0, 1, -6, 3, 4}},
        {"a = GreaterOrEqual x #3.0; b = LessOrEqual x #5.0; c = And a b; y = Cast c to=1",
         8,
         {0, 0, 1, 1, 1, 0, 0, 0}},
        {"a = Less x #3.0; b = Equal x #1.0; c = Xor a b; n = Not c; y = Cast n to=1",
         8,
         {1, 0, 1, 1, 1, 0, 1, 1}},
        {"r = Relu x; b = Cast r to=9; y = Cast b to=1", 8, {1, 0, 1, 1, 1, 0, 1, 1}},
        /* Integer division rounds towards 0, and the float nearest to 0.7 times 10 rounds to 7. */
        {"s = Size x; a = Sub #1 s; q = Div a #2; f = Cast q to=1; r = ReduceMax x; y = Mul r f", 1, {-24}},
        {"s = Size x; a = Add s #2; f = Cast a to=1; m = Mul f #0.7; y = Floor m", 1, {7}},
        {"s = Size x; f = Cast s to=1; y = Range #1.0 f #3.0", 3, {1, 4, 7}},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        as_text text = {0};
        as_text_print(&text, "input x n,2,w; %s; output y", cases[i].nodes);
        as_network *network = sketch_at(text.data, AS_PRECISION_F32);
        result got = run_network(network, test_device(), (int64_t[]){1, 4}, x);
        CHECK_INT(got.port.bytes / sizeof(float), cases[i].count);
        CHECK_NEAR(relative_error(&got, cases[i].want), 0, 1e-6);
        free(got.values);
        as_network_destroy(network);
        as_text_release(&text);
    }
}

TEST(layers_are_few) {
    static const struct {
        const char *nodes; /* on a channels-last x of 8 channels, into a channels-last result r */
        const char *layers;
    } cases[] = {
        {"a = Conv x ~8,8,3,3 ~8; v = Exp ~8; b = BatchNormalization a ~8 ~8 ~8 v; r = Relu b",
         "Conv+BatchNormalization+Relu/1"},
        {"p = Pad x 0,0,1,1,0,0,2,2; r = Conv p ~8,8,3,3", "Conv/0"},
        {"a = Conv x ~8,8,1,1; s = Sigmoid a; m = Mul a s; r = Add m x", "Conv+Sigmoid+Mul+Add/1"},
        /* The sum joins the deeper branch, though the other comes later. */
        {"a = Conv x ~8,8,1,1; b = Conv a ~8,8,1,1 ~8; d = Conv x ~8,8,1,1; r = Add b d",
         "Conv/0 Conv/0 Conv+Add/2"},
        {"a = Conv x ~8,8,1,1; e = Elu a; b = Conv e ~8,8,1,1; r = Add b a", "Conv+Elu/0/out2 Conv+Add/1"},
        {"a = Conv x ~8,8,1,1; e = LeakyRelu a alpha=0.1; b = Conv e ~8,8,1,1; r = Add b a",
         "Conv+LeakyRelu/0 Conv+Add/1"},
        {"g = GlobalAveragePool x; a = Conv g ~8,8,1,1; s = HardSigmoid a; r = Mul x s",
         "GlobalAveragePool/0 Conv+HardSigmoid/0 Mul/1"},
        {"t = Transpose x perm=0,2,3,1; l = LayerNormalization t ~8 ~8; m = MatMul l ~8,8; a = Add m ~8; "
         "u = Transpose a perm=0,3,1,2; r = Add u x",
         "LayerNormalization/2 MatMul+Add+Add/2"},
        {"t = ConvTranspose x ~8,8,4,4 ~8 strides=2,2; c = Slice t 0,1 -2,-1 2,3; r = Elu c",
         "ConvTranspose+Elu/1"},
        {"t = ConvTranspose x ~8,1,1,4 strides=1,2 group=8; g = Mul t #2.0; c = Slice g 0 -1 3; r = Elu c",
         "ConvTranspose+Mul+Elu/0"},
        {"a = Relu x; r = Concat a x axis=1", "Relu+Concat/0 Concat/0"},
        {"s = Shape x; g = Reshape x 0,2,-1; i = InstanceNormalization g 1.0,1.0 0.0,0.0; b = Reshape i s; r "
         "= Mul b ~8,1,1",
         "InstanceNormalization/0 InstanceNormalization+Mul/3"},
        {"w = Concat x x axis=1; a,b = Split w axis=1 num_outputs=2; t = Tanh a; s = Sigmoid b; r = Mul t s",
         "Concat/0 Tanh+Sigmoid+Mul/1"},
        {"a = Conv x ~8,8,1,1; t = Tanh x; r = Add a t", "Conv+Tanh+Add/1"},
        {"unused = Conv x ~8,8,1,1; r = Tanh x", "Tanh/0"},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        as_text text = {0};
        as_text layers = {0};
        as_text_print(
            &text,
            "input z n,h,w,8; x = Transpose z perm=0,3,1,2; %s; y = Transpose r perm=0,2,3,1; output y",
            cases[i].nodes);
        as_network *network = sketch_at(text.data, AS_PRECISION_F16);
        for (int32_t j = 0; j < network->layer_count; j++) {
            const as_layer *layer = &network->layers[j];
            as_text_print(&layers, "%s%s/%d%s", j ? " " : "", layer->fused, layer->epilogue.side_count,
                          layer->operands[AS_OPERAND_OUT2] == AS_NONE ? "" : "/out2");
        }
        CHECK_TEXT(layers.data, cases[i].layers);
        as_network_destroy(network);
        as_text_release(&text);
        as_text_release(&layers);
    }
}

TEST(a_length_that_passes_through_f32_is_itself_while_that_is_exact) {
    as_network *network =
        sketch_at("input x n; s = Shape x; f = Cast s to=1; d = Sub f #3.0; q = Div d #1.0; "
                  "a = Add q #3.0; c = Ceil a; l = Cast c to=7; e = Sub l s; p = Concat 0 e axis=0; "
                  "z = Pad x p; y = Relu z; output y",
                  AS_PRECISION_F32);
    CHECK_INT(network->layer_count, 1);
    CHECK_TEXT(network->layers[0].fused, "Relu");
    for (int64_t n = (1 << 24) - 2; n < (1 << 24) + 9; n++) {
        as_port out;
        CHECK_OK(as_network_ports(network, &n, NULL, &out, &test_error));
        CHECK_INT(out.dims[0], (int64_t)(((float)n - 3) + 3));
    }
    as_network_destroy(network);
}

TEST(a_residual_is_overwritten_only_after_its_last_reader) {
    static const char *const endings[] = {"y = Conv r ~8,8,1",
                                          "d = Conv a ~8,8,1; e = Conv r ~8,8,1; y = Add d e"};
    for (int i = 0; i < 2; i++) {
        as_text text = {0};
        as_text_print(&text,
                      "input x n,8,w; a = Conv x ~8,8,1; b = Conv a ~8,8,1; c = Conv b ~8,8,1; r = Add c a; "
                      "%s; output y",
                      endings[i]);
        as_network *network = sketch_at(text.data, AS_PRECISION_F16);
        const as_layer *sum = &network->layers[3];
        CHECK_TEXT(sum->fused, "Conv+Add");
        CHECK_INT(sum->operands[AS_OPERAND_OUT] == sum->operands[AS_OPERAND_SIDE], i == 0);
        as_network_destroy(network);
        as_text_release(&text);
    }
}

TEST(ports_and_filters_have_the_precisions_type_and_biases_f32) {
    as_network *network =
        sketch_at("input x n,h,w,4; m = MatMul x ~4,4; y = Add m ~4; output y", AS_PRECISION_BF16);
    const as_dtype *dtypes = network->layers->dtypes;
    CHECK_INT(network->layer_count, 1);
    CHECK(dtypes[AS_OPERAND_A] == AS_BF16 && dtypes[AS_OPERAND_B] == AS_BF16 &&
          dtypes[AS_OPERAND_OUT] == AS_BF16);
    CHECK_INT(dtypes[AS_OPERAND_SIDE], AS_F32);
    as_network_destroy(network);
}

TEST(faulty_graphs_say_where_and_why) {
    static const struct {
        const char *nodes;
        as_status status;
        const char *message;
    } cases[] = {
        {"y = Conv x ~8,5,3,3", AS_INVALID_MODEL,
         "Conv \"y\": the input must have as many channels as the filter takes (4 is not 5)"},
        {"y = Conv x ~8,4,3,3 strides=0,1", AS_INVALID_MODEL, "strides has 0; it must be from 1"},
        {"y = Conv x ~9,2,3,3 group=2", AS_INVALID_MODEL, "2 groups do not divide 9 filters"},
        {"y = Add x other", AS_INVALID_MODEL, "Add \"y\": it reads \"other\", which nothing makes"},
        {"y = Add x later; later = Relu y", AS_INVALID_MODEL, "the value \"y\" depends on itself"},
        {"y = Relu x; y = Tanh x", AS_INVALID_MODEL, "\"y\" already has a value"},
        {"y = Add x", AS_INVALID_MODEL, "it needs 2 inputs"},
        {"y = Pad x 4294967296,-4294967296 _ 1", AS_INVALID_MODEL, "it must not crop more than there is"},
        {"y = Sub x x x", AS_INVALID_MODEL, "it has 3 inputs; the most is 2"},
        {"y = Sum x _ x", AS_INVALID_MODEL, "input 1 is left out"},
        {"y = Conv x ~8,4,3,3 stride=2,2", AS_INVALID_MODEL,
         "it has no attribute \"stride\"; it has auto_pad "},
        {"y = Softmax x axis=1 axis=2", AS_INVALID_MODEL, "\"axis\" is given twice"},
        {"z = Relu x", AS_INVALID_MODEL, "Output \"y\": nothing makes it"},
        {"y = Transpose x perm=0,1,1,2", AS_INVALID_MODEL, "axis 1 is named twice"},
        {"y = Softmax x axis=4", AS_INVALID_MODEL, "there is no axis 4 in 4 dimensions"},
        {"y = Reshape x x", AS_UNSUPPORTED,
         "input 1 must be a short list that follows from constants, sizes and a few integers"},
        {"f = Reshape 70000.0,0.0,0.0,0.0 1,4,1,1; y = Conv x f", AS_UNSUPPORTED, "too large for f16"},
        {"a = Loop x; b = Resize x _ 1.0,1.0,2.0,2.0 mode=sinc; c = Loop a; "
         "d,i = AveragePool x kernel_shape=2,2; e = Cast x to=5; y = Sum b c i",
         AS_UNSUPPORTED,
         "the model has 5 unsupported nodes: Loop at \"a\", \"c\"; Resize at \"b\" (its mode is \"sinc\"); "
         "Cast at \"e\" (its type is not f16, bf16, f32, f64, bool, i8, u8, i32, u32 or i64); "
         "AveragePool at \"d\" (only its first output can be used)"},
    };
    as_model_options options = AS_MODEL_OPTIONS_INIT;
    options.precision = AS_PRECISION_F16;
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        as_text text = {0};
        as_text_print(&text, "input x n,4,h,w; %s; output y", cases[i].nodes);
        as_network *network;
        CHECK_STATUS(sketch(text.data, &options, &network), cases[i].status);
        CHECK_CONTAINS(test_error.message, cases[i].message);
        CHECK(!network);
        as_text_release(&text);
    }
}

TEST(an_impossible_size_names_the_node_and_the_rule) {
    as_network *network = sketch_at("input x 1,4,h,w; small = MaxPool x kernel_shape=2,2 strides=2,2; "
                                    "up = Resize small _ 1.0,1.0,2.0,2.0; y = Add up x; output y",
                                    AS_PRECISION_F32);
    as_port output;
    CHECK_OK(as_network_ports(network, (int64_t[]){6, 8}, NULL, &output, &test_error));
    CHECK_STATUS(as_network_ports(network, (int64_t[]){1, 8}, NULL, &output, &test_error), AS_INVALID_SIZE);
    CHECK_CONTAINS(test_error.message,
                   "small: the padded input must be at least as high as the window (1 is below 2)");
    CHECK_STATUS(as_network_ports(network, (int64_t[]){6, 9}, NULL, &output, &test_error), AS_INVALID_SIZE);
    CHECK_CONTAINS(test_error.message, "y: the operands' lengths must match (9 is not 8)");
    as_network_destroy(network);
}

/* The layout may rely only on what it proves, so it adds no rule that refuses a possible size. */
TEST(no_possible_size_is_refused) {
    as_network *network =
        sketch_at("input x n,2,w; few = Slice x 0 2 0; short = Slice few 3 5000 2; s = Shape short start=2; "
                  "m = Mod s 512; r = Sub 512 m; p = Mod r 512; pads = Concat 0 p axis=0; "
                  "y = Pad short pads _ 2; output y",
                  AS_PRECISION_F32);
    for (int64_t w = 1; w < 6000; w++) {
        int64_t n = 1 + w % 3;
        int64_t kept = w < 3 ? 0 : w < 5000 ? w - 3 : 4997;
        as_port output;
        CHECK_OK(as_network_ports(network, (int64_t[]){n, w}, NULL, &output, &test_error));
        CHECK_INT(output.dims[0], n < 2 ? n : 2);
        CHECK_INT(output.dims[2], (kept + 511) / 512 * 512);
    }
    as_network_destroy(network);
}

TEST(a_slice_that_cuts_only_very_long_inputs_cuts_them) {
    as_network *network =
        sketch_at("input x 1,w; s = Slice x 0 4800000 1; y = Relu s; output y", AS_PRECISION_F32);
    const int64_t lengths[] = {0, 4000000, 4800000, 5000000, (int64_t)1 << 39};
    for (size_t i = 0; i < AS_COUNT(lengths); i++) {
        as_port output;
        CHECK_OK(as_network_ports(network, &lengths[i], NULL, &output, &test_error));
        CHECK_INT(output.dims[1], lengths[i] < 4800000 ? lengths[i] : 4800000);
    }
    as_network_destroy(network);
}

TEST(a_backward_slice_takes_nothing_from_an_empty_axis) {
    as_network *network = sketch_at("input x w; y = Slice x 0 -9 0 -1; output y", AS_PRECISION_F32);
    as_port output;
    CHECK_OK(as_network_ports(network, (int64_t[]){5}, NULL, &output, &test_error));
    CHECK_INT(output.dims[0], 1);
    CHECK_OK(as_network_ports(network, (int64_t[]){0}, NULL, &output, &test_error));
    CHECK_INT(output.dims[0], 0);
    as_network_destroy(network);
}

TEST(names_from_the_builder_are_escaped_like_those_from_a_file) {
    as_network *network = sketch_at("input x w; y\xff\n = Relu x; output y\xff\n", AS_PRECISION_F32);
    CHECK_TEXT(network->layers[0].name, "y\\xff\\x0a");
    as_network_destroy(network);
}

TEST(lengths_that_seldom_differ_stay_apart) {
    as_network *network = sketch_at("input x 1,1,w; a = MaxPool x kernel_shape=400 strides=320; "
                                    "y = MaxPool x kernel_shape=401 strides=320; output a; output y",
                                    AS_PRECISION_F32);
    as_port outputs[2];
    CHECK_OK(as_network_ports(network, (int64_t[]){720}, NULL, outputs, &test_error));
    CHECK(outputs[0].dims[2] == 2 && outputs[1].dims[2] == 1);
    as_network_destroy(network);
}

TEST(fixed_dimensions_can_be_declared_free) {
    const char *text = "input x 1,4,8,8; c = Conv x ~2,4,3,3; y = Reshape c 1,-1; output y";
    as_free_axis axes[] = {{"x", 3, "width"}, {NULL, 2, "height"}};
    as_model_options options = {sizeof options, AS_PRECISION_F32, axes, 2, NULL, 0};
    as_network *network;
    as_port output;
    CHECK_OK(sketch(text, &options, &network));
    CHECK_TEXT(as_network_axis_name(network, 0), "height");
    CHECK_OK(as_network_ports(network, (int64_t[]){5, 12}, NULL, &output, &test_error));
    CHECK_INT(output.dims[1], 2 * 3 * 10);
    as_network_destroy(network);

    const as_free_axis wrong[] = {{"z", 0, "n"}, {"x", 4, "n"}, {"x", 0, "a*b"}};
    for (size_t i = 0; i < AS_COUNT(wrong); i++) {
        axes[0] = wrong[i];
        CHECK_STATUS(sketch(text, &options, &network), AS_INVALID_ARGUMENT);
    }
}

TEST(a_null_argument_is_refused) {
    as_network *network = sketch_at("input x w; y = Relu x; output y", AS_PRECISION_F32);
    as_port port = {.rank = 1};
    int64_t axis;
    CHECK_STATUS(as_network_from_conv(NULL, NULL, &test_error), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_network_ports(NULL, NULL, &port, NULL, &test_error), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_network_find_axes(network, NULL, &axis, &test_error), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_network_find_axes(network, &port, NULL, &test_error), AS_INVALID_ARGUMENT);
    as_network_destroy(network);
}

TEST(the_builder_refuses_bad_arguments_and_goes_on) {
    as_builder *builder;
    as_network *network;
    const char *x = "x";
    const char *y = "y";
    CHECK_OK(as_builder_create(NULL, &builder, &test_error));
    CHECK_STATUS(as_builder_add_input(builder, x, NULL, 1, &test_error), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_builder_add_input(builder, x, &(as_dimension){NULL, -1}, 1, &test_error),
                 AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_builder_add_constant(builder, x, AS_C64, NULL, 0, x, &test_error), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_builder_add_constant(builder, x, AS_F32, &(int64_t){INT64_MAX}, 1, x, &test_error),
                 AS_INVALID_ARGUMENT);
    as_node node = {"Relu", NULL, &x, 1, &y, 1, &(as_attribute){.name = "empty"}, 1};
    CHECK_STATUS(as_builder_add_node(builder, &node, &test_error), AS_INVALID_ARGUMENT);
    CHECK_STATUS(as_network_from_builder(builder, NULL, &network, &test_error), AS_INVALID_MODEL);

    node.attribute_count = 0;
    CHECK_OK(as_builder_add_input(builder, x, &(as_dimension){"n", 0}, 1, &test_error));
    CHECK_OK(as_builder_add_node(builder, &node, &test_error));
    CHECK_OK(as_builder_add_output(builder, y, &test_error));
    CHECK_OK(as_network_from_builder(builder, NULL, &network, &test_error));
    CHECK_INT(network->layer_count, 1);
    as_network_destroy(network);
    as_builder_destroy(builder);
}
