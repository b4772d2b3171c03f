/* Builds and runs cuDNN's execution plans. */
#include <stdlib.h>

#include "core/base/error.h"
#include "native/cudnn/describe.h"

struct as_cudnn_plan {
    as_descriptors owner;
    cudnnBackendDescriptor_t descriptor;
    int64_t workspace_bytes;
    uint32_t flags;
};

as_status as_cudnn_plan_build(as_cudnn *cudnn, const as_layer *layer, const int64_t *sizes,
                              const as_cudnn_config *config, uint32_t refused_flags, as_cudnn_plan **out,
                              as_error *error) {
    *out = NULL;
    as_cudnn_plan *plan = calloc(1, sizeof *plan);
    if (!plan) {
        return as_fail_memory(error);
    }
    as_descriptors *owner = &plan->owner;
    owner->cudnn = cudnn;
    as_thread_state earlier = as_cudnn_enter(cudnn);
    cudnnHandle_t handle = as_cudnn_borrow(cudnn, true);
    cudnnBackendDescriptor_t graph = as_describe_layer(owner, handle, layer, sizes);
    cudnnBackendDescriptor_t engine =
        as_describe_config(owner, graph, config, layer->precision, &plan->flags);
    if (plan->flags & refused_flags) {
        owner->status = CUDNN_STATUS_NOT_SUPPORTED;
    }
    plan->descriptor = as_descriptor_new(owner, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    as_descriptor_set(owner, plan->descriptor, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1,
                      (const void *)&handle);
    as_descriptor_link(owner, plan->descriptor, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, engine);
    as_descriptor_finalize(owner, plan->descriptor);
    plan->workspace_bytes =
        as_descriptor_get_integer(owner, plan->descriptor, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE);
    as_cudnn_give_back(cudnn, handle);
    as_cudnn_leave(cudnn, earlier);

    as_status status = as_cudnn_check(cudnn, owner->status, "build this engine's plan at this size", error);
    if (status != AS_OK) {
        as_cudnn_plan_destroy(plan);
        return status;
    }
    *out = plan;
    return AS_OK;
}

as_status as_cudnn_plan_create(as_cudnn *cudnn, const as_layer *layer, const int64_t *sizes,
                               const as_cudnn_config *config, as_cudnn_plan **out, as_error *error) {
    return as_cudnn_plan_build(cudnn, layer, sizes, config, 0, out, error);
}

void as_cudnn_plan_destroy(as_cudnn_plan *plan) {
    if (plan) {
        const as_cudnn *cudnn = plan->owner.cudnn;
        as_thread_state earlier = as_cudnn_enter(cudnn);
        as_descriptors_destroy(&plan->owner);
        as_cudnn_leave(cudnn, earlier);
        free(plan);
    }
}

int64_t as_cudnn_plan_workspace_bytes(const as_cudnn_plan *plan) {
    return plan->workspace_bytes;
}

uint32_t as_cudnn_plan_flags(const as_cudnn_plan *plan) {
    return plan->flags;
}

as_status as_cudnn_plan_run(const as_cudnn_plan *plan, const void *a, const void *b, void *out,
                            void *workspace, as_stream stream, as_error *error) {
    if (((uintptr_t)a | (uintptr_t)b | (uintptr_t)out | (uintptr_t)workspace) % AS_CUDNN_ALIGNMENT_BYTES) {
        return as_fail(error, AS_UNSUPPORTED, "cudnn", "cuDNN needs addresses that are aligned to %d bytes",
                       AS_CUDNN_ALIGNMENT_BYTES);
    }
    as_cudnn *cudnn = plan->owner.cudnn;
    const int64_t ids[] = {AS_OPERAND_A + 1, AS_OPERAND_B + 1, AS_OPERAND_OUT + 1};
    const void *addresses[] = {a, b, out};
    as_thread_state earlier = as_cudnn_enter(cudnn);
    as_descriptors owner = {.cudnn = cudnn};
    cudnnBackendDescriptor_t pack = as_descriptor_new(&owner, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    as_descriptor_set(&owner, pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, 3,
                      (const void *)addresses);
    as_descriptor_set(&owner, pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, 3, ids);
    as_descriptor_set(&owner, pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1,
                      (const void *)&workspace);
    as_descriptor_finalize(&owner, pack);

    cudnnHandle_t handle = as_cudnn_borrow(cudnn, false);
    if (owner.status == CUDNN_STATUS_SUCCESS) {
        owner.status = cudnn->cudnnSetStream(handle, (cudaStream_t)stream);
    }
    if (owner.status == CUDNN_STATUS_SUCCESS) {
        owner.status = cudnn->cudnnBackendExecute(handle, plan->descriptor, pack);
    }
    as_cudnn_give_back(cudnn, handle);
    as_descriptors_destroy(&owner);
    as_cudnn_leave(cudnn, earlier);
    return as_cudnn_check(cudnn, owner.status, "run its plan", error);
}
