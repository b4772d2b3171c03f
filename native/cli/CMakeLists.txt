# The commands are a library, so that tests can call their parts.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(anyshape_commands STATIC ${sources})
target_link_libraries(anyshape_commands PUBLIC anyshape_runtime)
