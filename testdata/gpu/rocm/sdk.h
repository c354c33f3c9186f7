// What the double of rocprofiler-sdk needs of that library's headers, for the version SDK_VERSION.
// With REAL_HEADERS it takes the real ones instead. abi.c checks either against the same table.
#pragma once
#include <stddef.h>
#include <stdint.h>

#define T(name) rocprofiler_##name##_t

#ifdef REAL_HEADERS
#define __HIP_PLATFORM_AMD__
#define ROCPROFILER_SDK_USE_SYSTEM_RCCL 0
#define RCCL_FLOAT8
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>
#undef SDK_VERSION
#define SDK_VERSION ROCPROFILER_VERSION
#endif

// A member that only some versions have.
#if SDK_VERSION >= 10000
#define SINCE_1(...) __VA_ARGS__
#else
#define SINCE_1(...)
#endif
#if SDK_VERSION >= 600
#define SINCE_0_6(...) __VA_ARGS__
#else
#define SINCE_0_6(...)
#endif
#if SDK_VERSION >= 500
#define SINCE_0_5(...) __VA_ARGS__
#else
#define SINCE_0_5(...)
#endif

#ifndef REAL_HEADERS
#include "sdk_calls.h"
#include "sdk_records.h"
#endif
