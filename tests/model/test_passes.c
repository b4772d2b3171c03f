/* The IR itself: what the printer shows after each pass, and that the verifier notices a broken one. */
#include <string.h>

#include "core/ir/steps.h"
#include "core/ir/verify.h"
#include "core/ops/ops.h"
#include "core/ops/reduce.h"
#include "core/passes/passes.h"
#include "core/passes/pipeline.h"
#include "tests/support/check.h"

static as_ir ir;

/* A norm as exporters spell it, with its square written twice and a node that nothing reads. */
static void build_norm(void) {
    static const as_origin node = {.op = "Norm", .name = "y"};
    as_ir_start(&ir, AS_PRECISION_F16);
    ir.origin = &node;
    as_value *x = as_ir_input(&ir, "x", AS_F32, &(as_shape){2, {as_ir_axis(&ir, "n"), 8}});
    as_ir_unary(&ir, AS_EW_TANH, x);
    as_value *means[2];
    for (int i = 0; i < 2; i++) {
        means[i] =
            as_ir_reduce(&ir, as_ir_binary(&ir, AS_EW_MUL, x, x), NULL, (as_reduction){AS_REDUCE_MEAN, 2, 1});
    }
    as_value *sum = as_ir_binary(&ir, AS_EW_ADD, means[0], means[1]);
    as_value *deviation = as_ir_unary(&ir, AS_EW_SQRT, as_ir_with_scalar(&ir, AS_EW_DIV, sum, 2));
    as_ir_add_output(&ir, as_ir_binary(&ir, AS_EW_DIV, x, deviation));
    CHECK_OK(as_ir_report(&ir, &test_error));
}

static as_text printed_after(const char *pass) {
    as_text text = {0};
    as_constant_pool pool = {0};
    as_network *network;
    build_norm();
    const as_pass_options options = {.verifies = true, .print_after = pass, .printed = &text};
    CHECK_OK(as_run_passes(&ir, "norm", &options, &pool, &network, &test_error));
    CHECK_INT(network->layer_count, 2);
    as_network_free(network);
    as_arena_release(&pool.arena);
    as_arena_release(&ir.arena);
    return text;
}

static int occurrences(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++) {
        count++;
    }
    return count;
}

TEST(each_pass_leaves_its_mark) {
    static const struct {
        const char *pass, *part;
        int count;
    } cases[] = {
        {"import", "input \"x\" %1: f32[n, 8]\n", 1},
        {"import", "operation=tanh", 1},
        {"prune", "operation=tanh", 0},
        {"prune", "= reduce(", 2},
        {"merge", "= reduce(", 1},
        {"merge", "operation=div", 2},
        {"simplify", "= reduce(%1) mode=variance", 1},
        {"simplify", "{0.5}) operation=mul", 1},
        {"precision", "f32[n, 1] = ", 4},
        {"precision", "f32[n, 8] in f16 = ", 1},
        {"layout", "\"y\": f16[n, 8] by [8, 1] = div(\"x\": f16[n, 8] by [8, 1], @", 1},
        {"fuse", "| add | constant | mul | sqrt", 1},
    };
    for (size_t i = 0; i < AS_COUNT(cases); i++) {
        as_text text = printed_after(cases[i].pass);
        check_context("%s after %s in\n%s", cases[i].part, cases[i].pass, text.data);
        CHECK_INT(occurrences(text.data, cases[i].part), cases[i].count);
        as_text_release(&text);
    }
}

TEST(the_ir_prints_after_every_pass) {
    for (int32_t i = 0; as_pass_name_at(i); i++) {
        as_text text = printed_after(as_pass_name_at(i));
        CHECK(text.data);
        CHECK_CONTAINS(text.data, "# Norm \"y\"");
        as_text_release(&text);
    }
}

static void check_broken(const char *how) {
    as_ir_verify(&ir);
    CHECK_STATUS(as_ir_report(&ir, &test_error), AS_WRONG_RESULT);
    CHECK_CONTAINS(test_error.message, how);
    as_arena_release(&ir.arena);
}

TEST(the_verifier_notices_a_broken_graph) {
    build_norm();
    as_ir_node *first = ir.nodes[1];
    ir.nodes[1] = ir.nodes[2];
    ir.nodes[2] = first;
    check_broken("read before it is made");

    build_norm();
    ir.nodes[0]->outputs[0]->dims[1] = 9;
    check_broken("not what its operator infers");

    build_norm();
    ir.nodes[0]->outputs[0]->dtype = AS_I32;
    check_broken("not what its operator infers");

    build_norm();
    ir.nodes[1] = ir.nodes[0];
    check_broken("two producers");
}

static void lay_out_norm(void) {
    build_norm();
    as_pass_precision(&ir);
    as_pass_layout(&ir);
    as_ir_verify(&ir);
    CHECK_OK(as_ir_report(&ir, &test_error));
}

TEST(the_verifier_notices_broken_steps) {
    lay_out_norm();
    ir.steps[0] = ir.steps[1];
    check_broken("read before it is written");

    lay_out_norm();
    ir.steps[0]->results[0].buffer = ir.inputs[0]->view.buffer;
    check_broken("writes to an input");

    lay_out_norm();
    ir.steps[0]->operands[1].dims[1] = 1;
    check_broken("another shape");

    lay_out_norm();
    ir.steps[0]->results[0].buffer->use_count++;
    check_broken("out of date");
}
