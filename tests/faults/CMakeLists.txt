add_library(faults_support STATIC job.c sweep.c)
target_link_libraries(faults_support PUBLIC runtime_fixture)

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS sources)
    anyshape_test_program(${source} anyshape_allocations faults_support)
endforeach()
target_link_options(faults_files PRIVATE
    -Wl,--wrap=open,--wrap=write,--wrap=fsync,--wrap=linkat,--wrap=close,--wrap=rename)
foreach(target IN ITEMS faults_commands faults_large_models)
    target_compile_definitions(${target} PRIVATE FILES="${PROJECT_SOURCE_DIR}/tests/compat/v1/files/")
endforeach()
target_compile_definitions(faults_models PRIVATE CORPUS="${PROJECT_SOURCE_DIR}/tests/fuzz/corpus/onnx/")

# The fields' objects, without the shared library that they bring, whose allocations would be out of reach.
get_target_property(fields_libraries anyshape_fields_objects INTERFACE_LINK_LIBRARIES)
list(REMOVE_ITEM fields_libraries anyshape Threads::Threads)
target_sources(faults_libraries PRIVATE $<TARGET_OBJECTS:anyshape_fields_objects>)
target_link_libraries(faults_libraries PRIVATE ${fields_libraries})
target_include_directories(faults_libraries PRIVATE ${PROJECT_SOURCE_DIR}/native/fields/include)
target_compile_definitions(faults_libraries PRIVATE
    $<TARGET_PROPERTY:anyshape_fields_objects,INTERFACE_COMPILE_DEFINITIONS>)

foreach(name IN ITEMS batches devices files libraries models plans saved sessions stages variants)
    anyshape_device_test(faults_${name} DEVICES cpu LABELS faults)
endforeach()
anyshape_device_test(faults_recovery DEVICES emulated LABELS faults)
anyshape_device_test(faults_soak DEVICES cpu cuda LABELS faults threads)

anyshape_device_test(faults_commands DEVICES cpu LABELS faults long)
anyshape_device_test(faults_large_models DEVICES cpu LABELS faults long)
anyshape_device_test(faults_tuner DEVICES cpu LABELS faults long)
foreach(name IN ITEMS batches devices libraries saved sessions soak stages variants)
    anyshape_device_test(faults_${name} DEVICES emulated LABELS faults long)
endforeach()
