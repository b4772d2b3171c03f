cmake_minimum_required(VERSION 3.21)
project(client LANGUAGES C)
find_package(anyshape 0.1 REQUIRED)

add_executable(convolve convolve.c)
target_link_libraries(convolve PRIVATE anyshape::anyshape)

add_executable(fields fields.c)
target_link_libraries(fields PRIVATE anyshape::fields)
