// The entry point for libFuzzer. scripts/fuzz builds it.
#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::string kTarget = std::getenv("SPRINGBOK_FUZZ_TARGET");
  springbok::Fuzz(kTarget, {reinterpret_cast<const char*>(data), size});
  return 0;
}
