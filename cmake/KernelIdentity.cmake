# anyshape_identify_kernels(TARGET) adds a hash of each kernel family's source to the target, so that a plan
# can tell which of its timings still hold. See core/plan/identity.h. The build runs this same file as a script.
cmake_policy(VERSION 3.21)

if(NOT CMAKE_SCRIPT_MODE_FILE)
    function(anyshape_identify_kernels target)
        set(root ${PROJECT_SOURCE_DIR})
        set(output ${CMAKE_CURRENT_BINARY_DIR}/kernel_identities.c)
        file(GLOB_RECURSE sources CONFIGURE_DEPENDS
            ${root}/native/cpu/* ${root}/native/cuda/kernels/* ${root}/core/families/*)
        add_custom_command(OUTPUT ${output}
            COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DROOT=${root} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
            DEPENDS ${sources} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
            COMMENT "Hashing the source of the kernel families"
            VERBATIM)
        target_sources(${target} PRIVATE ${output})
    endfunction()
    return()
endif()

# A CUDA family's kernels are in the file of its name. These are the CPU's, under native/cpu/.
set(cpu_attention operators/attention.c)
set(cpu_pixels conv/direct.c)
set(cpu_channels conv/direct.c)
set(cpu_depthwise conv/direct.c)
set(cpu_filter_outer conv/filter.c)
set(cpu_filter_dots conv/filter.c)
set(cpu_conv_general conv/general.c)
set(cpu_conv_reference conv/general.c)
set(cpu_operators operators/*.c)
set(cpu_recurrence recurrence/*.c)
set(cpu_gather operators/indexing.c)
set(cpu_scatter operators/indexing.c)
set(cpu_top_k operators/ranking.c)
set(cpu_nonzero operators/selection.c)
set(cpu_suppress operators/selection.c)
# Every CPU kernel runs these, though it includes no header of their names.
set(cpu_shared epilogue.c matrix.c simd/*.c)

file(GLOB_RECURSE cuda_files ${ROOT}/native/cuda/kernels/*)
foreach(file IN LISTS cuda_files)
    cmake_path(GET file FILENAME name)
    set(cuda_file_${name} ${file})
endforeach()

# The kernels' files that `file` includes. A C header brings the source of the same name with it.
function(included_by file out)
    file(STRINGS ${file} lines REGEX "^#include \"")
    list(TRANSFORM lines REPLACE "^#include \"([^\"]+)\".*" "\\1")
    set(found)
    foreach(name IN LISTS lines)
        if(name MATCHES "^((native/cpu|core/families/[a-z]+)/.+)\\.h$")
            file(GLOB pair ${ROOT}/${CMAKE_MATCH_1}.[ch])
            list(APPEND found ${pair})
        elseif(DEFINED cuda_file_${name})
            list(APPEND found ${cuda_file_${name}})
        endif()
    endforeach()
    set(${out} ${found} PARENT_SCOPE)
endfunction()

# Appends "family=hash" to `words`, for the files in ARGN and all that they include.
function(identify words family)
    set(waiting ${ARGN})
    set(seen)
    set(hashes "")
    while(waiting)
        list(POP_FRONT waiting file)
        if(NOT file IN_LIST seen)
            list(APPEND seen ${file})
            file(SHA256 ${file} hash)
            string(APPEND hashes ${hash})
            included_by(${file} more)
            list(APPEND waiting ${more})
        endif()
    endwhile()
    string(SHA256 hash "${hashes}")
    string(SUBSTRING ${hash} 0 8 hash)
    set(${words} ${${words}} "${family}=${hash}" PARENT_SCOPE)
endfunction()

set(cpu_words)
set(cuda_words)
file(GLOB tables ${ROOT}/core/families/*/families.def)
foreach(table IN LISTS tables)
    file(STRINGS ${table} families REGEX "^AS_FAMILY")
    list(TRANSFORM families REPLACE "^AS_FAMILY\\((.+)\\).*" "\\1")
    foreach(family IN LISTS families)
        if(DEFINED cuda_file_${family}.cu)
            identify(cuda_words ${family} ${cuda_file_${family}.cu})
        elseif(family MATCHES "^cpu_" AND DEFINED ${family})
            set(patterns ${${family}} ${cpu_shared})
            list(TRANSFORM patterns PREPEND ${ROOT}/native/cpu/)
            file(GLOB files ${patterns})
            identify(cpu_words ${family} ${files})
        endif()
    endforeach()
endforeach()

list(JOIN cpu_words " " cpu)
list(JOIN cuda_words " " cuda)
file(WRITE ${OUTPUT} "#include \"core/plan/identity.h\"
const char as_cpu_kernels_identity[] = \"${cpu}\";
const char as_cuda_kernels_identity[] = \"${cuda}\";
")
