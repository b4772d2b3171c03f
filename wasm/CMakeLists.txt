# build/wasm/bin/anyshape.wasm: a module without Emscripten's JavaScript, which js/src/core.ts loads.
add_executable(anyshape_wasm exports.c)
target_link_libraries(anyshape_wasm PRIVATE anyshape_core)
set_target_properties(anyshape_wasm PROPERTIES OUTPUT_NAME anyshape SUFFIX .wasm)
target_link_options(anyshape_wasm PRIVATE
    --no-entry -sSTANDALONE_WASM -sWASM_BIGINT -sALLOW_MEMORY_GROWTH -sTOTAL_STACK=2097152 -sFILESYSTEM=0)

# A page downloads all of it, so only the code that runs for each byte or row of a file is built for speed.
target_compile_options(anyshape_core PRIVATE -Oz -msign-ext -mnontrapping-fptoint)
set(core ${PROJECT_SOURCE_DIR}/core)
file(GLOB hot_sources ${core}/base/*.c ${core}/json/*.c ${core}/trace/*.c ${core}/plan/device_read.c)
set_source_files_properties(${hot_sources} TARGET_DIRECTORY anyshape_core PROPERTIES COMPILE_OPTIONS -O2)
