# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later

find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Threads REQUIRED)

add_library(sbldoa_kernel STATIC solver.cc batch.cc noise.cc)
set_target_properties(sbldoa_kernel PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(sbldoa_kernel PUBLIC ../include)
target_link_libraries(sbldoa_kernel PUBLIC Threads::Threads PRIVATE Eigen3::Eigen)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS engine/*.cc)

# Compiles engine/ as one unit into the namespace `name`; solver.cc picks a build at run time.
# The builds also hold copies of standard-library functions, of which the linker keeps the first.
# So they are added plainest first: none then calls a copy that needs more than it does itself.
function(add_engine_build name)
    add_library(sbldoa_${name} OBJECT ${engine_sources})
    set_target_properties(sbldoa_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    if(NOT name STREQUAL baseline) # which stays file by file, for clang-tidy
        set_target_properties(sbldoa_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    endif()
    target_include_directories(sbldoa_${name} PRIVATE ../include)
    target_compile_definitions(sbldoa_${name} PRIVATE SBLDOA_BUILD=${name})
    target_compile_options(sbldoa_${name} PRIVATE -fno-math-errno -ffp-contract=fast $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range> ${ARGN})
    target_sources(sbldoa_kernel PRIVATE $<TARGET_OBJECTS:sbldoa_${name}>)
endfunction()

add_engine_build(baseline) # SSE2 on x86-64, NEON on aarch64
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    add_engine_build(avx2 -mavx2 -mfma)
    add_engine_build(avx512 -mavx2 -mfma -mavx512f -mavx512dq -mavx512vl)
    target_compile_definitions(sbldoa_kernel PRIVATE SBLDOA_X86_BUILDS)
endif()
