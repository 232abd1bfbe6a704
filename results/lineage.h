// In a population, a run's weights have been trained by each of the runs that they were copied
// from.
#pragma once

#include <map>
#include <span>
#include <string>

#include "results/history.h"

namespace springbok {

// Whether any run has copied another's weights since it began.
bool IsPopulation(std::span<const History> runs);

// For each number among the settings that a run has changed on resuming: the values that `run`'s
// final weights were trained with, as steps against frames. Ancestors are looked for among `runs`.
std::map<std::string, Curve> LineageOf(const History& run, std::span<const History> runs);

}  // namespace springbok
