#pragma once

#include <fstream>
#include <nlohmann/json.hpp>
#include <vector>

#include "common/files.h"

namespace springbok {

inline std::vector<nlohmann::json> ReadJsonLines(const fs::path& path) {
  std::vector<nlohmann::json> rows;
  std::ifstream in(path);
  for (std::string line; std::getline(in, line);) rows.push_back(nlohmann::json::parse(line));
  return rows;
}

}  // namespace springbok
