find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS
    api/*.c arrays/*.c atomics/*.c cpu/*.c device/*.c memory/*.c model/*.c runtime/*.c system/*.c)
add_library(anyshape_runtime STATIC ${sources})
target_include_directories(anyshape_runtime PUBLIC include)
target_compile_definitions(anyshape_runtime PUBLIC _GNU_SOURCE)
target_link_libraries(anyshape_runtime PUBLIC anyshape_core Threads::Threads ${CMAKE_DL_LIBS})
