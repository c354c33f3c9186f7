/* Progress points as statements; each brings its own semicolon. Define ROCPROFSYS_CAUSAL_ENABLED as
 * 0 to compile them away. */
#ifndef ROCPROFSYS_CAUSAL_H_
#define ROCPROFSYS_CAUSAL_H_

#ifndef ROCPROFSYS_CAUSAL_ENABLED
#define ROCPROFSYS_CAUSAL_ENABLED 1
#endif

#if ROCPROFSYS_CAUSAL_ENABLED
#include "user.h"
#define ROCPROFSYS_CAUSAL_CALL_(function, name) rocprofsys_user_##function(name);
#else
#define ROCPROFSYS_CAUSAL_CALL_(function, name)
#endif

#define ROCPROFSYS_CAUSAL_QUOTE_(text) #text
#define ROCPROFSYS_CAUSAL_PLACE_(line) __FILE__ ":" ROCPROFSYS_CAUSAL_QUOTE_(line)

#define ROCPROFSYS_CAUSAL_PROGRESS ROCPROFSYS_CAUSAL_PROGRESS_NAMED(ROCPROFSYS_CAUSAL_PLACE_(__LINE__))
#define ROCPROFSYS_CAUSAL_PROGRESS_NAMED(name) ROCPROFSYS_CAUSAL_CALL_(progress, name)
#define ROCPROFSYS_CAUSAL_BEGIN(name) ROCPROFSYS_CAUSAL_CALL_(push_region, name)
#define ROCPROFSYS_CAUSAL_END(name) ROCPROFSYS_CAUSAL_CALL_(pop_region, name)

#endif
