# build/wasm/bin/anyshape.wasm: a module without Emscripten's JavaScript, which js/src/core.ts loads.
add_executable(anyshape_wasm exports.c)
target_link_libraries(anyshape_wasm PRIVATE anyshape_core)
set_target_properties(anyshape_wasm PROPERTIES OUTPUT_NAME anyshape SUFFIX .wasm)
target_compile_options(anyshape_core PRIVATE -mbulk-memory -msign-ext -mnontrapping-fptoint)
target_link_options(anyshape_wasm PRIVATE
    --no-entry -sSTANDALONE_WASM -sWASM_BIGINT -sALLOW_MEMORY_GROWTH -sTOTAL_STACK=2097152 -sFILESYSTEM=0)
