# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later

find_package(Eigen3 REQUIRED NO_MODULE)
if(Eigen3_VERSION VERSION_LESS 3.4) # find_package(Eigen3 3.4) would refuse Eigen 5 too
    message(FATAL_ERROR "The solver needs Eigen 3.4 or later, and ${Eigen3_DIR} has ${Eigen3_VERSION}.")
endif()
find_package(Threads REQUIRED)

add_library(sbldoa_kernel STATIC solver.cc batch.cc noise.cc)
set_target_properties(sbldoa_kernel PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(sbldoa_kernel PUBLIC ../include)
target_link_libraries(sbldoa_kernel PUBLIC Threads::Threads PRIVATE Eigen3::Eigen)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS engine/*.cc)

# Compiles engine/ into the namespace `name`; solver.cc picks a build at run time.
function(add_engine_build name)
    add_library(sbldoa_${name} OBJECT ${engine_sources})
    set_target_properties(sbldoa_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_include_directories(sbldoa_${name} PRIVATE ../include)
    target_compile_definitions(sbldoa_${name} PRIVATE SBLDOA_BUILD=${name})
    target_compile_options(sbldoa_${name} PRIVATE -Wno-psabi) # on Arm, GCC fills pages with notes on its old releases
    target_compile_options(sbldoa_${name} PRIVATE -fno-math-errno -ffp-contract=fast $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range> ${ARGN})
endfunction()

# Adds a build that only some processors can run. Its object also holds copies of standard-library functions, and the
# linker would hand such a copy to every caller. So each symbol that does not bear the build's name is made local,
# and the groups by which the linker merges copies are removed. That takes one object of machine code.
function(add_wide_engine_build name)
    add_engine_build(${name} -fno-lto $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique> ${ARGN})
    set_target_properties(sbldoa_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    add_custom_command(
        OUTPUT ${name}.o
        COMMAND "${CMAKE_OBJCOPY}" --remove-section=.group --wildcard --keep-global-symbol=*${name}*
                $<TARGET_OBJECTS:sbldoa_${name}> ${name}.o
        DEPENDS sbldoa_${name} $<TARGET_OBJECTS:sbldoa_${name}>
        VERBATIM)
    target_sources(sbldoa_kernel PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${name}.o")
endfunction()

add_engine_build(baseline) # SSE2 on x86-64, NEON on aarch64
target_sources(sbldoa_kernel PRIVATE $<TARGET_OBJECTS:sbldoa_baseline>)

# objcopy does this only for ELF, so macOS and Windows have the baseline alone.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64)$" AND CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND CMAKE_OBJCOPY)
    # With its default tuning, GCC copies vectors in halves, and reading them whole then stalls.
    add_wide_engine_build(avx2 -mavx2 -mfma -mtune=skylake-avx512)
    add_wide_engine_build(avx512 -mavx2 -mfma -mavx512f -mavx512dq -mavx512vl)
    target_compile_definitions(sbldoa_kernel PRIVATE SBLDOA_X86_BUILDS)
endif()
