# CUDA C++ and C programs that use warpsync's PTX:
#   cmake -S examples/cuda -B build && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES native CACHE STRING "native, or a list of numbers such as 75;90")
project(warpsync_examples LANGUAGES C CXX CUDA)
find_package(CUDAToolkit REQUIRED)

# The `warpsync` command writes the PTX and the headers, and nvcc makes an object of the PTX.
# A kernel needs as many registers as any function that it calls, so ours are kept to 32.
find_program(WARPSYNC_COMMAND warpsync REQUIRED)
set(out ${CMAKE_CURRENT_BINARY_DIR}/warpsync)
set(gencode ${CMAKE_CUDA_ARCHITECTURES})
list(TRANSFORM gencode REPLACE "^([0-9]+).*" "-gencode=arch=compute_\\1,code=sm_\\1")
list(TRANSFORM gencode REPLACE "^([a-z].*)" "-arch=\\1")
add_custom_command(
  OUTPUT ${out}/warpsync.o ${out}/warpsync.ptx
  COMMAND ${WARPSYNC_COMMAND} ptx --out ${out} --force
  COMMAND ${CMAKE_CUDA_COMPILER} -dc -maxrregcount=32 ${gencode} ${out}/warpsync.ptx -o ${out}/warpsync.o
  DEPENDS ${WARPSYNC_COMMAND}
  VERBATIM)
add_library(warpsync STATIC ${out}/warpsync.o)
set_target_properties(warpsync PROPERTIES LINKER_LANGUAGE CUDA CUDA_SEPARABLE_COMPILATION ON)
target_include_directories(warpsync INTERFACE ${out})
target_compile_features(warpsync INTERFACE cuda_std_17)

add_executable(mutex mutex.cu)
set_target_properties(mutex PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_libraries(mutex PRIVATE warpsync)

add_executable(two_streams two_streams.cu)
add_executable(every_function every_function.cu)
add_executable(every_function_inlined every_function.cu)
set_target_properties(two_streams every_function every_function_inlined PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_libraries(two_streams PRIVATE warpsync CUDA::cuda_driver)
target_link_libraries(every_function PRIVATE warpsync)
target_link_libraries(every_function_inlined PRIVATE warpsync)
target_compile_definitions(every_function_inlined PRIVATE INLINED)

# The inlined locks need only their header.
add_executable(inlined inlined.cu)
add_dependencies(inlined warpsync)
target_include_directories(inlined PRIVATE ${out})
target_compile_features(inlined PRIVATE cuda_std_17)

# Each lock before a barrier and before a shuffle: with nothing linked, and with both kinds of lock.
add_executable(lock_then_wait lock_then_barrier.cu lock_then_shuffle.cu)
add_dependencies(lock_then_wait warpsync)
target_include_directories(lock_then_wait PRIVATE ${out})
target_compile_features(lock_then_wait PRIVATE cuda_std_17)
add_executable(lock_then_wait_linked lock_then_barrier.cu lock_then_shuffle.cu)
set_target_properties(lock_then_wait_linked PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_libraries(lock_then_wait_linked PRIVATE warpsync)
target_compile_definitions(lock_then_wait_linked PRIVATE LINKED)

# Plain C: it needs only the header, and loads the PTX when it runs.
add_executable(driver_api driver_api.c)
add_dependencies(driver_api warpsync)
target_include_directories(driver_api PRIVATE ${out})
target_link_libraries(driver_api PRIVATE CUDA::cuda_driver)

enable_testing()
add_test(NAME mutex COMMAND mutex)
add_test(NAME every_function COMMAND every_function)
add_test(NAME every_function_inlined COMMAND every_function_inlined)
add_test(NAME inlined COMMAND inlined)
add_test(NAME lock_then_wait COMMAND lock_then_wait)
add_test(NAME lock_then_wait_linked COMMAND lock_then_wait_linked)
add_test(NAME two_streams COMMAND two_streams ${out}/warpsync.ptx)
add_test(NAME driver_api COMMAND driver_api ${out}/warpsync.ptx)
set_tests_properties(mutex every_function every_function_inlined inlined lock_then_wait lock_then_wait_linked
  two_streams driver_api PROPERTIES TIMEOUT 20)
