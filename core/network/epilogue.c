#include "core/network/epilogue.h"

int32_t as_epilogue_append(as_epilogue *epilogue, as_operation operation) {
    if (epilogue->operation_count == 0) {
        epilogue->operations[epilogue->operation_count++] = (as_operation){.op = AS_EW_VALUE};
    }
    if (epilogue->operation_count == AS_MAX_OPERATIONS) {
        return -1;
    }
    epilogue->operations[epilogue->operation_count] = operation;
    epilogue->out = epilogue->operation_count++;
    return epilogue->out;
}

void as_epilogue_apply(const as_epilogue *epilogue, double value, const double *sides, double results[2]) {
    double values[AS_MAX_OPERATIONS] = {value};
    for (int32_t i = 1; i < epilogue->operation_count; i++) {
        const as_operation *operation = &epilogue->operations[i];
        double a = operation->op == AS_EW_SIDE ? sides[operation->a] : values[operation->a];
        values[i] = as_elementwise_apply(operation->op, a, values[operation->b], operation->x, operation->y);
    }
    results[0] = values[epilogue->out];
    results[1] = values[epilogue->out2];
}
