include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
include(GNUInstallDirs)
find_package(Threads REQUIRED)

# The runtime is built once. Tests and programs link its archive; users get the shared library.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
    api/*.c arrays/*.c atomics/*.c cpu/*.c device/*.c memory/*.c model/*.c runtime/*.c system/*.c)
add_library(anyshape_runtime STATIC ${sources})
target_include_directories(anyshape_runtime PUBLIC include)
target_compile_definitions(anyshape_runtime PUBLIC _GNU_SOURCE PRIVATE AS_VERSION="${PROJECT_VERSION}")
target_link_libraries(anyshape_runtime PUBLIC anyshape_core Threads::Threads ${CMAKE_DL_LIBS})

# Only NVIDIA's headers are needed here: the libraries are opened at run time.
if(ANYSHAPE_CUDA)
    set(toolkits ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda /opt/cuda)
    find_path(ANYSHAPE_CUDA_INCLUDE nvrtc.h HINTS ${toolkits} PATH_SUFFIXES include targets/x86_64-linux/include)
    find_library(ANYSHAPE_NVRTC_LIBRARY nvrtc HINTS ${toolkits} PATH_SUFFIXES lib64 lib)
    find_path(ANYSHAPE_CUDNN_INCLUDE cudnn.h HINTS ${CUDNN_ROOT} ENV CUDNN_HOME ${toolkits} PATH_SUFFIXES include)
endif()
if(ANYSHAPE_NVRTC_LIBRARY)
    cmake_path(GET ANYSHAPE_NVRTC_LIBRARY PARENT_PATH toolkit_folder)
endif()
set_source_files_properties(system/library.c PROPERTIES COMPILE_DEFINITIONS AS_TOOLKIT_FOLDER="${toolkit_folder}")
if(ANYSHAPE_CUDA AND ANYSHAPE_CUDA_INCLUDE)
    file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.c)
    file(GLOB_RECURSE kernels CONFIGURE_DEPENDS cuda/kernels/*.cu cuda/kernels/*.cuh)
    target_sources(anyshape_runtime PRIVATE ${cuda_sources})
    anyshape_embed(anyshape_runtime as_kernel_sources ${kernels})
    target_include_directories(anyshape_runtime SYSTEM PUBLIC ${ANYSHAPE_CUDA_INCLUDE})
    target_compile_definitions(anyshape_runtime PUBLIC AS_HAVE_CUDA)

    # The helper that runs NVRTC. The library seeks it relative to itself, so an installed tree can be moved.
    add_executable(anyshape-compiler cuda/helper/main.c cuda/nvrtc.c system/library.c)
    target_include_directories(anyshape-compiler PRIVATE include)
    target_include_directories(anyshape-compiler SYSTEM PRIVATE ${ANYSHAPE_CUDA_INCLUDE})
    target_compile_definitions(anyshape-compiler PRIVATE _GNU_SOURCE AS_VERSION="${PROJECT_VERSION}")
    target_link_libraries(anyshape-compiler PRIVATE anyshape_core ${CMAKE_DL_LIBS})
    add_dependencies(anyshape_runtime anyshape-compiler)
    file(RELATIVE_PATH libraries_to_programs ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
    set_source_files_properties(cuda/helper.c PROPERTIES
        COMPILE_DEFINITIONS AS_LIBRARIES_TO_PROGRAMS="${libraries_to_programs}")
else()
    message(STATUS "Left out: the CUDA device (the toolkit was not found; set CUDAToolkit_ROOT)")
endif()
if(ANYSHAPE_CUDA AND ANYSHAPE_CUDA_INCLUDE AND ANYSHAPE_CUDNN_INCLUDE)
    file(GLOB cudnn_sources CONFIGURE_DEPENDS cudnn/*.c)
    target_sources(anyshape_runtime PRIVATE ${cudnn_sources})
    target_include_directories(anyshape_runtime SYSTEM PRIVATE ${ANYSHAPE_CUDNN_INCLUDE})
else()
    target_sources(anyshape_runtime PRIVATE cudnn/absent/absent.c)
    message(STATUS "Left out: cuDNN as a peer and a candidate (cudnn.h was not found; set CUDNN_ROOT)")
endif()

file(CONFIGURE OUTPUT empty.c CONTENT "typedef int as_empty;\n")
add_library(anyshape SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
target_link_libraries(anyshape PRIVATE 
    -Wl,--whole-archive $<TARGET_FILE:anyshape_runtime> $<TARGET_FILE:anyshape_core> -Wl,--no-whole-archive
    anyshape_runtime)
target_include_directories(anyshape PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>)
set_target_properties(anyshape PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)

add_subdirectory(cli)
add_subdirectory(fields)
