#pragma once

#include <memory>

#include "gpu/reducer.h"

namespace springbok::gpu {

std::unique_ptr<Reducer> MakeNcclReducer(int gpu);

}  // namespace springbok::gpu
