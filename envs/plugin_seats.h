#pragma once

#include <memory>

#include "envs/plugin_library.h"
#include "envs/vector_environment.h"

namespace springbok {

// The games of a library that exports springbok_seats_api, with one Watchdog over them all.
std::unique_ptr<VectorEnvironment> MakeSeatedPlugin(const SpringbokSeatsApi& api,
                                                    const Plugin& plugin, double timeout_seconds,
                                                    Heartbeat heartbeat);

}  // namespace springbok
