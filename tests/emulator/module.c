/* Modules, which are shared objects made by nvrtc.c, and the launches of their kernels. */
#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/emulator/driver.h"
#include "tests/emulator/files.h"

enum {
    DEFAULT_SHARED_BYTES = 48 * 1024,
    NAME_BYTES = 128
};

struct CUfunc_st {
    CUfunction next;
    CUmodule module;
    const emulated_entry *entry;
    int max_dynamic_shared_bytes;
    char name[NAME_BYTES];
};

struct CUmod_st {
    void *library;
    unsigned char *static_shared;
    size_t static_shared_bytes;
    CUfunction functions;
};

/* Through a file with a name never used before, since dlopen finds loaded objects by name. */
static void *open_image(const void *image, size_t bytes) {
    static unsigned long count;
    char folder[PATH_BYTES];
    char name[32];
    char path[PATH_BYTES];
    snprintf(name, sizeof name, "module%lu.so", count++);
    if (!make_folder(folder)) {
        return NULL;
    }
    const bool written = write_file(folder, name, image, bytes) && join_path(path, folder, name);
    void *library = written ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    remove_folder(folder);
    return library;
}

static void find_static_shared(CUmodule module, const unsigned char *image, const Elf64_Ehdr *header) {
    struct link_map *map;
    dlinfo(module->library, RTLD_DI_LINKMAP, (void *)&map);
    for (size_t i = 0; i < header->e_shnum; i++) {
        Elf64_Shdr section;
        memcpy(&section, image + header->e_shoff + i * sizeof section, sizeof section);
        if (section.sh_type == SHT_NOBITS && section.sh_size > 0) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives the base as a number. */
            module->static_shared = (unsigned char *)(map->l_addr + section.sh_addr);
            module->static_shared_bytes = section.sh_size;
        }
    }
}

CUresult cuModuleLoadData(CUmodule *out, const void *image) {
    ENTER_DRIVER();
    Elf64_Ehdr header = {0};
    if (strncmp(image, ELFMAG, SELFMAG) == 0) {
        memcpy(&header, image, sizeof header);
    }
    if (header.e_machine != EM_X86_64) {
        return refuse(CUDA_ERROR_INVALID_IMAGE, "the image was not compiled by the emulator");
    }
    void *library = open_image(image, header.e_shoff + (size_t)header.e_shnum * header.e_shentsize);
    if (!library) {
        const char *reason = dlerror();
        return refuse(CUDA_ERROR_INVALID_IMAGE, "%s", reason ? reason : "cannot write a temporary file");
    }
    const emulated_host **link = dlsym(library, "emulated_module_host");
    *out = link ? calloc(1, sizeof **out) : NULL;
    if (!*out) {
        dlclose(library);
        return link ? CUDA_ERROR_OUT_OF_MEMORY : refuse(CUDA_ERROR_INVALID_IMAGE, "the image is no module");
    }
    *link = &host;
    (*out)->library = library;
    find_static_shared(*out, image, &header);
    emulated_faults.held++;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
    ENTER_DESTROYER();
    if (check_unsafe_call("unloading a module") != CUDA_SUCCESS) {
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    while (module->functions) {
        CUfunction function = module->functions;
        module->functions = function->next;
        free(function);
    }
    dlclose(module->library);
    free(module);
    emulated_faults.held--;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *out, CUmodule module, const char *name) {
    ENTER_DRIVER();
    for (*out = module->functions; *out; *out = (*out)->next) {
        if (strcmp((*out)->name, name) == 0) {
            return CUDA_SUCCESS;
        }
    }
    char symbol[2 * NAME_BYTES];
    snprintf(symbol, sizeof symbol, "emulated_entry_%s", name);
    const emulated_entry *entry = dlsym(module->library, symbol);
    if (!entry) {
        return refuse(CUDA_ERROR_NOT_FOUND, "named symbol not found");
    }
    *out = malloc(sizeof **out);
    if (!*out) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    **out = (struct CUfunc_st){module->functions, module, entry, DEFAULT_SHARED_BYTES, ""};
    snprintf((*out)->name, NAME_BYTES, "%s", name);
    module->functions = *out;
    return CUDA_SUCCESS;
}

/* What a kernel does not tell, such as its spills or its share of the module's static shared memory, is 0. */
CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    ENTER_DRIVER();
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        *value = (int)function->entry->max_threads;
        break;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        *value = function->max_dynamic_shared_bytes;
        break;
    default:
        *value = 0;
    }
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    ENTER_DRIVER();
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
        if (value < 0 || value > shared_limit_bytes()) {
            return refuse(CUDA_ERROR_INVALID_VALUE, "%d bytes of shared memory are too many", value);
        }
        function->max_dynamic_shared_bytes = value;
    }
    return CUDA_SUCCESS;
}

static const char *launch_fault(const launch *request, CUfunction function) {
    const emulated_dim grid = request->grid;
    if (volume(grid) == 0 || grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535) {
        return "the grid is empty or too large";
    }
    if (volume(request->block) == 0 || volume(request->block) > request->entry->max_threads) {
        return "the block is empty or above the kernel's launch bounds";
    }
    const unsigned blocks = request->entry->cluster_blocks;
    if (blocks > MAX_CLUSTER_BLOCKS || grid.x % blocks != 0) {
        return "the cluster is too large, or does not divide the grid";
    }
    if (request->dynamic_shared_bytes > (unsigned)function->max_dynamic_shared_bytes) {
        return "more dynamic shared memory than the kernel's attribute allows";
    }
    return request->entry->argument_bytes > sizeof request->argument ? "the argument is too large" : NULL;
}

CUresult describe_launch(const CUDA_KERNEL_NODE_PARAMS *parameters, work *out) {
    CUfunction function = parameters->func;
    if (!function || !parameters->kernelParams) {
        return refuse(CUDA_ERROR_INVALID_VALUE, "a launch needs a function and kernelParams");
    }
    *out = (work){.kernel = {.name = function->name,
                             .entry = function->entry,
                             .static_shared = function->module->static_shared,
                             .static_shared_bytes = function->module->static_shared_bytes,
                             .grid = {parameters->gridDimX, parameters->gridDimY, parameters->gridDimZ},
                             .block = {parameters->blockDimX, parameters->blockDimY, parameters->blockDimZ},
                             .dynamic_shared_bytes = parameters->sharedMemBytes}};
    const char *fault = launch_fault(&out->kernel, function);
    if (fault) {
        return refuse(CUDA_ERROR_INVALID_VALUE, "kernel %s: %s", function->name, fault);
    }
    memcpy(out->kernel.argument, parameters->kernelParams[0], function->entry->argument_bytes);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra) {
    ENTER_DRIVER();
    (void)extra;
    bool overlaps = false;
    for (unsigned i = 0; i < config->numAttrs; i++) {
        if (config->attrs[i].id != CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
            return refuse(CUDA_ERROR_NOT_SUPPORTED, "the emulator lacks launch attribute %d",
                          (int)config->attrs[i].id);
        }
        overlaps = config->attrs[i].value.programmaticStreamSerializationAllowed;
    }
    const CUDA_KERNEL_NODE_PARAMS parameters = {.func = function,
                                                .gridDimX = config->gridDimX,
                                                .gridDimY = config->gridDimY,
                                                .gridDimZ = config->gridDimZ,
                                                .blockDimX = config->blockDimX,
                                                .blockDimY = config->blockDimY,
                                                .blockDimZ = config->blockDimZ,
                                                .sharedMemBytes = config->sharedMemBytes,
                                                .kernelParams = arguments};
    work job;
    const CUresult result = describe_launch(&parameters, &job);
    job.kernel.overlaps = overlaps;
    return result == CUDA_SUCCESS ? submit(config->hStream, &job) : result;
}
