// The tests of a run: each as evals/NUMBER.json, and the latest as eval.json too.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/files.h"

namespace springbok {

// What a test played with.
struct TestSubject {
  std::string checkpoint;  // The file, relative to the run's folder if it is inside.
  int64_t frames = 0;
  std::string level_name;
  std::map<std::string, std::string> options;
};

struct KeptTest {
  TestSubject subject;  // The first release kept only the frames and the levels.
  double mean_return = 0;
  int64_t games = 0;
  bool partial = false;
};

// `json` is from ReportTest. Safe while other tests of the run go on.
absl::Status KeepTest(const fs::path& logdir, const std::string& json);

// A run's tests, oldest first. Damaged files are skipped.
std::vector<KeptTest> ReadTests(const fs::path& logdir);

}  // namespace springbok
