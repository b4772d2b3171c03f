# build/wasm/bin/anyshape.wasm: a module without Emscripten's JavaScript, which js/src/core.ts loads.
add_executable(anyshape_wasm exports.c)
target_link_libraries(anyshape_wasm PRIVATE anyshape_core)
set_target_properties(anyshape_wasm PROPERTIES OUTPUT_NAME anyshape SUFFIX .wasm)
target_link_options(anyshape_wasm PRIVATE
    --no-entry -sSTANDALONE_WASM -sWASM_BIGINT -sALLOW_MEMORY_GROWTH -sTOTAL_STACK=2097152 -sFILESYSTEM=0)

# A page downloads all of it, so only the code that runs for each byte or row of a file is built for speed.
target_compile_options(anyshape_core PRIVATE -Oz -msign-ext -mnontrapping-fptoint)
# Linking with -Oz would bring another pow and log than the native core's.
target_link_options(anyshape_wasm PRIVATE -Os -sBINARYEN_EXTRA_PASSES=--flatten,--rereloop,-Oz,-Oz)
set(core ${PROJECT_SOURCE_DIR}/core)
file(GLOB hot_sources ${core}/base/*.c ${core}/json/*.c ${core}/trace/*.c ${core}/plan/device_read.c)
set_source_files_properties(${hot_sources} TARGET_DIRECTORY anyshape_core PROPERTIES COMPILE_OPTIONS -O2)
# After -Oz emcc keeps inlining off, which a trace's inner loops need.
set_property(SOURCE ${core}/trace/advise.c ${core}/trace/cells.c TARGET_DIRECTORY anyshape_core
    APPEND PROPERTY COMPILE_OPTIONS -finline-functions)
