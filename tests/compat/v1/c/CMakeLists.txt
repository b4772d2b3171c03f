cmake_minimum_required(VERSION 3.21)
project(client LANGUAGES C)
find_package(anyshape 0.1 REQUIRED)

foreach(name session model arrays atomics)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE anyshape::anyshape)
endforeach()

add_executable(fields fields.c)
target_link_libraries(fields PRIVATE anyshape::fields m)
