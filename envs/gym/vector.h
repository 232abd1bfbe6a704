#pragma once

#include <memory>

#include "envs/options.h"
#include "envs/vector_environment.h"

namespace springbok::gym {

// Gymnasium environments in one Python process, which the first Load starts. A step of them all, or
// of a half, is one message, and `heartbeat` is called before each step or reset. A level is "gym:"
// and an id as gymnasium.make takes it, "envpool:" and an id of EnvPool's, "python:" and a name
// in the pickle, "pettingzoo:" and a module, or "openspiel:" and a game.
//
// Python may hold the games that are expected in a vector environment, or in one for each half.
// Those games can be neither loaded nor reset a second time.
std::unique_ptr<VectorEnvironment> MakeVector(EnvironmentOptions options, Heartbeat heartbeat);

}  // namespace springbok::gym
